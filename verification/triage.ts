// Rules out the machine before a failure counts against the work, with as few further runs as will tell.
import type { CheckEnd } from '../actors/ports/executor.ts'
import { someOf, excerpt } from '../support/text.ts'
import { addedLines } from './changed-lines.ts'
import { complaintsIn, failedBuild, failuresIn, outsideFailures, placesIn } from './check-output.ts'
import type { Flake } from './check.ts'
import { isGreen } from './classify.ts'
import { lastingCauses, outsideCauses, variablesInUse } from './machine-causes.ts'
import { causeOf } from './obstacles.ts'
import type { Trial } from './trial.ts'

/** What the mission has seen of a command so far. */
export interface History {
  flake?: Flake | undefined
  /** The output of the failures that are established: that of the task's last round, and that without its work. */
  knownFailures: string
  /** Whether it has run on other trees since this first run, and may have met what those runs left. */
  ranElsewhere(): boolean
  /** How a group that held this work failed, on another tree and with no check beside it. */
  failedInGroup?: string | undefined
  /** The given run has itself repeated a failure. */
  isRepeat?: boolean | undefined
  /** Red would open a repair, which is worth more patience than a rework. */
  isFinal: boolean
}

export interface Triage {
  /** The run that stands. */
  end: CheckEnd
  cause?: string
  flaky?: Flake
  remark?: string
}

const patientRuns = 4
const cheapMs = 5000
const probesBefore = 3
const placeholder = 'muster-placeholder'

export const failsAlike = (a: string, b: string) => complaintsIn(a).isSubsetOf(complaintsIn(b))

/** Whether one run is enough to tell that the work is at fault. */
async function isPlain(
  trial: Trial,
  { output, timedOut, overlapped }: CheckEnd,
  history: History,
): Promise<boolean> {
  if (outsideFailures(output).length > 0) return false
  if (failedBuild.test(output)) return true
  if (timedOut) return !overlapped
  const { flake, failedInGroup, knownFailures } = history
  const failing = failuresIn(output)
  const isAmong = (known = '') => !flake && failing.size > 0 && failing.isSubsetOf(failuresIn(known))
  if (isAmong(failedInGroup)) return true
  if (overlapped) return false
  if (isAmong(knownFailures)) return true
  // A new line that fails only now and then is the work's fault too.
  const places = placesIn(output)
  if (!trial.before || places.length === 0) return false
  const added = new Set((await addedLines(trial, trial.before)).map(({ path, line }) => `${path}:${line}`))
  return places.some((place) => place.split('/').some((_, at, parts) => added.has(parts.slice(at).join('/'))))
}

/** Whether the check also fails in this way, now and then, without this work. */
async function isOlder(trial: Trial, output: string, { flake }: History): Promise<boolean> {
  const { before = trial.snapshot } = trial
  if (before.tree === trial.on.tree || (flake?.older && failsAlike(output, flake.output))) return true
  if ((await trial.control(before)).outcome !== 'green') return false
  for (let probe = 0; probe < probesBefore; probe++) {
    const end = await trial.execute({ commit: before.commit, alone: true })
    if (!isGreen(end) && failsAlike(output, end.output)) return true
  }
  return false
}

/** What is known of a failure that a later run did not repeat. */
export async function flakeOf(trial: Trial, failed: CheckEnd, history: History): Promise<Flake> {
  const [output, beside] = [excerpt(failed.output, 1500), failed.overlapped ?? false]
  return { output, beside, older: await isOlder(trial, output, history) }
}

/**
 * A test can fail for want of a variable without naming it. No secret is given to find that out: it is enough that
 * a made-up value changes the failure. Undefined when it does not.
 */
async function variableCause(
  trial: Trial,
  end: CheckEnd,
  inUse: Map<string, string[]>,
): Promise<string | undefined> {
  if (inUse.size === 0) return undefined
  const cause = causeOf([...inUse.keys()].map((subject) => ({ kind: 'variable', subject })))
  const variables = Object.fromEntries([...inUse.keys()].map((name) => [name, placeholder]))
  const tried = await trial.execute({ variables, alone: end.overlapped })
  if (isGreen(tried) || tried.output.includes(placeholder) || !failsAlike(end.output, tried.output))
    return cause
  // A script may want one value and fail in silence. Then the work has made no difference to it.
  const isRead = [...inUse.values()].flat().some((path) => trial.command.includes(path))
  const { outcome, output } = await trial.control(trial.snapshot)
  return isRead && outcome === 'red' && output.trim() === end.output.trim() ? cause : undefined
}

export async function triage(trial: Trial, first: CheckEnd, history: History): Promise<Triage> {
  const lasting = await lastingCauses(trial, first)
  if (lasting.length > 0) return { end: first, cause: causeOf(lasting) }
  const inUse = await variablesInUse(trial, first)
  if (inUse.size === 0 && (await isPlain(trial, first, history))) return { end: first }

  let end = first
  const startedAt = Date.now()
  const isUnsteady = () =>
    (history.ranElsewhere() && Date.now() - startedAt < cheapMs) ||
    history.isFinal ||
    history.flake !== undefined ||
    outsideFailures(end.output).length > 0 ||
    failuresIn(end.output).symmetricDifference(failuresIn(first.output)).size > 0
  for (
    let runs = history.isRepeat && !first.overlapped ? 2 : 1;
    runs === 1 || (runs < patientRuns && isUnsteady() && !end.timedOut);
    runs++
  ) {
    end = await trial.execute({ alone: first.overlapped || end.overlapped })
    if (!isGreen(end)) continue
    return { end, flaky: await flakeOf(trial, first, history) }
  }

  const outside = await outsideCauses(trial, end)
  if (outside.length > 0) return { end, cause: causeOf(outside) }
  const cause = failsAlike(first.output, end.output) ? await variableCause(trial, end, inUse) : undefined
  if (cause) return { end, cause }
  const remark = `These variables of the user's are withheld unless passEnv names them: ${someOf([...inUse.keys()])}.`
  return { end, ...(inUse.size > 0 && { remark }) }
}
