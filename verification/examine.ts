// From the runs of one command on one tree to its outcome.
import type { CheckEnd } from '../actors/ports/executor.ts'
import { lines, someOf } from '../support/text.ts'
import type { Finding } from './check.ts'
import { classify, controlCommand, faultOf } from './classify.ts'
import { obstaclesIn } from './obstacles.ts'
import { unsubmittedChanges } from './rewrites.ts'
import { triage, type History } from './triage.ts'
import type { Trial } from './trial.ts'

/** What one run shows, taken as it comes. */
export async function findingOf(trial: Trial, end: CheckEnd): Promise<Finding> {
  const { on, snapshot, setup } = trial
  const command = controlCommand(trial, end)
  const isSnapshot = on.tree === snapshot.tree
  const control =
    command === undefined
      ? undefined
      : isSnapshot
        ? end
        : await trial.execute({ command, commit: snapshot.commit })
  const [obstacles, rewrites] = [obstaclesIn(trial.command, end), Object.keys(end.rewritten ?? {})]
  return {
    ...classify(end, setup.timeoutMs / 60_000, control),
    ...(obstacles.length > 0 && { obstacles }),
    ...(rewrites.length > 0 && { rewrites }),
  }
}

async function unlessRewritten(trial: Trial, end: CheckEnd, finding: Finding): Promise<Finding> {
  const changed = finding.outcome === 'green' ? await unsubmittedChanges(trial, end) : []
  if (changed.length === 0) return finding
  const output = `It exits with 0, but only after changing ${someOf(changed)}, so it has not passed on the submitted files. Run it, and submit the files as it leaves them. If they are only its own output, restore them instead.`
  return { ...finding, outcome: 'red', output }
}

/** After a first run that ended so, runs the command as often as it takes to tell the work's failure from the machine's. */
export async function examine(given: Trial, end: CheckEnd, history: History): Promise<Finding> {
  const first = await findingOf(given, end)
  const trial: Trial = {
    ...given,
    control: async (on) => (on.tree === given.on.tree ? first : given.control(on)),
  }
  if (first.outcome === 'green') return unlessRewritten(trial, end, first)
  // A setup that fails on the snapshot too may have a cause that can be named.
  if (first.outcome === 'fault' && !end.inSetup) return first
  const { end: last, cause, flaky, remark } = await triage(trial, end, history)
  if (cause) return { ...first, ...faultOf(cause, last) }
  if (flaky) return unlessRewritten(trial, last, { ...(await findingOf(trial, last)), flaky })
  return { ...first, output: lines(first.output, remark) }
}
