// A check may start from the snapshot's build output, but no failure counts that such output could have caused.
import type { CheckEnd } from '../actors/ports/executor.ts'
import { failedBuild } from './check-output.ts'
import { isGreen } from './classify.ts'
import { failsAlike } from './triage.ts'
import type { Trial } from './trial.ts'

interface WarmRun {
  /** The run that stands. If it failed, it was cold. */
  end: CheckEnd
  /** It is the second run that failed in this way. */
  isRepeat?: boolean
  /** The command fails only when it is warm. */
  needsCold?: true
  /** A failure that came back neither cold nor warm. */
  flake?: CheckEnd
}

const holds = (end: CheckEnd) => isGreen(end) && Object.keys(end.rewritten ?? {}).length === 0

export async function confirmedCold(trial: Trial, first: CheckEnd): Promise<WarmRun> {
  if (!first.warm || holds(first)) return { end: first }
  const isSteady = isGreen(first) || failedBuild.test(first.output)
  // The cold run is also the second run that a failure gets anyway.
  const alone = !isSteady && first.overlapped
  const end = await trial.execute({ alone })
  if (!holds(end)) return { end, isRepeat: !isGreen(first) && failsAlike(end.output, first.output) }
  if (isSteady || (first.timedOut && !alone)) return { end, needsCold: true }
  return holds(await trial.execute({ warm: true, alone })) ? { end, flake: first } : { end, needsCold: true }
}
