// From the runs of one command on one tree to its outcome.
import type { CheckEnd } from '../actors/ports/executor.ts'
import { lines, someOf, excerpt } from '../support/text.ts'
import type { Finding } from './check.ts'
import { failedBuild, lacksRegistry, refusedConnection } from './check-output.ts'
import { classify, controlCommand, faultOf, isGreen } from './classify.ts'
import { codeWith } from './machine-causes.ts'
import { mentions, obstaclesIn } from './obstacles.ts'
import { unsubmittedChanges } from './rewrites.ts'
import { triage, type History, type Triage } from './triage.ts'
import type { Trial } from './trial.ts'

/** Dependencies that cannot be installed are never green, unless the installer is of no use for this project. */
async function installFinding(trial: Trial, { failedInstall }: CheckEnd): Promise<Finding | undefined> {
  if (!failedInstall) return undefined
  const { command, output, exitCode } = failedInstall
  if (lacksRegistry(output))
    return faultOf(
      'The changed dependencies cannot be installed, as their registry is out of reach. Remove that cause and resume.',
      failedInstall,
    )
  const control = await trial.execute({
    commit: trial.snapshot.commit,
    command: 'true',
    setup: { ...trial.setup, command },
  })
  if (control.inSetup) return undefined
  return {
    outcome: 'red',
    exitCode,
    output: lines(output, `The changed dependencies cannot be installed: \`${command}\` failed.`),
  }
}

/** A server that takes $PORT, and a test that expects its usual port, pass only without that variable. */
async function withFixedPort(trial: Trial, end: CheckEnd): Promise<Triage | undefined> {
  const { command, setup } = trial
  if (!end.hadPort || mentions([command, setup.command, setup.teardown].join(' '), 'PORT')) return undefined
  if (failedBuild.test(end.output) || (await codeWith(trial, 'PORT')).length === 0) return undefined
  const wasRefused = ({ output }: CheckEnd) => refusedConnection.test(output) || /timed? ?out/i.test(output)
  if (!wasRefused(end) && (await trial.control(trial.snapshot)).outcome === 'green') return undefined
  const tried = await trial.execute({ fixedPort: true })
  if (!isGreen(tried) && !(wasRefused(end) && !wasRefused(tried))) return undefined
  // The port need not be what made the difference.
  if (isGreen(tried) && isGreen(await trial.execute({ alone: true })))
    return { end: tried, flaky: { output: excerpt(end.output, 1500), beside: false, older: false } }
  trial.useFixedPort()
  return { end: tried }
}

/** What one run shows, taken as it comes. */
export async function findingOf(trial: Trial, end: CheckEnd): Promise<Finding> {
  const { on, snapshot, setup } = trial
  const uninstalled = await installFinding(trial, end)
  if (uninstalled) return uninstalled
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
  const output = `It exits with 0, but only after changing ${someOf(changed)}, so it has not passed on the submitted files. Run it, and submit the files as it leaves them; name in deliverables those that only the setup has changed. If they are only its own output, restore them instead.`
  return { ...finding, outcome: 'red', output }
}

/** `end` is the first run's. The command runs again as often as it takes to tell who is at fault. */
export async function examine(given: Trial, end: CheckEnd, history: History): Promise<Finding> {
  const first = await findingOf(given, end)
  const trial: Trial = {
    ...given,
    control: async (on) => (on.tree === given.on.tree ? first : given.control(on)),
  }
  if (first.outcome === 'green') return unlessRewritten(trial, end, first)
  // A setup that fails on the snapshot too may have a cause that can be named.
  if (end.failedInstall || (first.outcome === 'fault' && !end.inSetup)) return first
  const { end: last, cause, flaky, remark } = await triage(trial, end, history)
  if (cause) return { ...first, ...faultOf(cause, last) }
  const standing = flaky ? { end: last, flaky } : await withFixedPort(trial, last)
  if (standing)
    return unlessRewritten(trial, standing.end, {
      ...(await findingOf(trial, standing.end)),
      flaky: standing.flaky,
    })
  return { ...first, output: lines(first.output, remark) }
}
