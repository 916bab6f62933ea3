// What the end of a check says: something about the work, or only about the machine and the plan. All of it is pure.
import type { CommandEnd } from '../actors/ports/host.ts'
import type { CheckEnd, CheckOrder } from '../actors/ports/executor.ts'
import { excerpt, lines, someOf, tail } from '../support/text.ts'
import { missingModule, missingProgram, newFailures, unbuiltPackage } from './check-output.ts'
import type { CheckResult, CheckRun, Finding } from './check.ts'
import { isLockfile } from './file-kinds.ts'

export const faultOf = (cause: string, { exitCode, output }: CommandEnd): Finding => ({
  outcome: 'fault',
  exitCode,
  cause,
  output: lines(cause, excerpt(output, 600)),
})

export const isGreen = ({ exitCode, timedOut }: CheckEnd): boolean => exitCode === 0 && !timedOut

/** The command to run on the mission's snapshot, when only that can tell whether the work caused a failure. */
export function controlCommand(
  { command, setup }: Pick<CheckOrder, 'command' | 'setup'>,
  end: CheckEnd,
): string | undefined {
  if (end.inSetup) return 'true'
  return !setup.command && !isGreen(end) && unbuiltPackage(end.output) ? command : undefined
}

/** `control` is how the `controlCommand` ended. What goes wrong on the snapshot too is not the work's fault. */
export function classify(end: CheckEnd, checkMinutes: number, control?: CheckEnd): Finding {
  const { exitCode, timedOut, output, inSetup, outdated } = end
  const lacksModule = outdated.length > 0 && !isGreen(end) && missingModule.test(output)
  if (lacksModule || outdated.some((path) => isLockfile(path)))
    return faultOf(
      `${someOf(outdated)} changed, and the usual installer could not bring the dependencies in line. Give the mission a setup that installs them.`,
      end.failedInstall ?? end,
    )
  if (isGreen(end)) return { outcome: 'green', exitCode, output: tail(output, 600) }
  const missing = missingProgram(end)
  if (missing)
    return {
      ...faultOf(
        `The program "${missing}" is not installed. Install it where the check looks for it, or give the mission a setup that installs it.`,
        end,
      ),
      missing,
    }
  const unbuilt = !inSetup && unbuiltPackage(output)
  if (unbuilt && control && unbuiltPackage(control.output) === unbuilt)
    return faultOf(
      `The package "${unbuilt}" is not built: build output that Git ignores is not copied. Give the mission a setup that builds it, such as "npm run build".`,
      end,
    )
  if (control?.inSetup)
    return faultOf("The plan's setup failed, also on the user's own files. Amend it.", end)
  const remark = `${inSetup ? "The plan's setup failed. " : ''}${timedOut ? `It was stopped after ${checkMinutes} minutes, the mission's checkMinutes.` : ''}`
  return { outcome: 'red', exitCode, output: `${output}\n${remark}`.trim(), ...(end.log && { log: end.log }) }
}

/** A run as a submission's record keeps it. */
export const asResult = (run: CheckRun): CheckResult => ({ ...run, output: excerpt(run.output, 6000) })

/** A red mission check is not the task's fault when its `earlier` run, without the work, was not green either. */
export function excuse(run: CheckRun, earlier: CheckRun): CheckResult {
  if (earlier.outcome === 'green') return asResult(run)
  // A run that never took place, as when its worker was lost, excuses nothing.
  if (earlier.outcome === 'fault' && earlier.exitCode === null) return earlier
  const before = { output: tail(earlier.output, 1000), newFailures: newFailures(run.output, earlier.output) }
  return { ...asResult(run), excused: true, earlier: before }
}
