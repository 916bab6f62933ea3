// What a check's end says: about the work, or only about the machine.
import { someOf, tail } from '../../catalog/text.ts'
import type { CheckResult, CheckRun } from '../facts.ts'
import type { CheckEnd } from '../ports/site.ts'
import { isLockfile } from './file-kinds.ts'

const failedAssertion =
  /AssertionError|ERR_ASSERTION|assertion.*failed|^E +assert |^--- FAIL|expect\(.*\)\./im
const missingModule =
  /ERR_MODULE_NOT_FOUND|Cannot find (module|package)|Failed to (load|resolve)|ModuleNotFoundError|No module named/
const failedLoad =
  /does not provide an export|is not (a function|a constructor|defined)|SyntaxError|ImportError|AttributeError|No such file|Could not find|cannot find symbol|error(\[E\d+\]| TS\d+)|\[build failed\]/

/** A program that is looked for on PATH. A path that is missing is the work's own affair. */
function missingProgram({ exitCode, output }: CheckEnd, command: string): string | undefined {
  const module = /^\S*python[\d.]*: No module named (pytest|mypy|ruff|flake8|tox|nox)$/m.exec(output)?.[1]
  if (module && command.includes(`-m ${module}`)) return module
  const named = /(?:^|: )['‘]?([\w.+-]+)['’]?: (?:command not found|not found|No such file or directory)$/m
  const program = exitCode === 127 ? named.exec(output) : null
  return program && (!program[0].includes('No such file') || /\benv: /.test(output)) ? program[1] : undefined
}

export function outcomeOf(
  end: CheckEnd,
  command: string,
  minutes: number,
): Pick<CheckRun, 'outcome' | 'output'> {
  const { exitCode, timedOut, output, inSetup, outdated } = end
  const green = exitCode === 0 && !timedOut
  if (
    outdated.some((path) => isLockfile(path)) ||
    (outdated.length > 0 && !green && missingModule.test(output))
  )
    return {
      outcome: 'fault',
      output: `${someOf(outdated)} changed, so the installed dependencies no longer fit. Give the mission a setup that installs them, such as "npm install".`,
    }
  if (green) return { outcome: 'green', output: tail(output, 600) }
  const program = missingProgram(end, command)
  if (program)
    return { outcome: 'fault', output: `The program "${program}" is not installed.\n${tail(output, 600)}` }
  const remark = `${inSetup ? "The plan's setup failed. " : ''}${timedOut ? `It was stopped after ${minutes} minutes.` : ''}`
  return { outcome: 'red', output: `${output}\n${remark}`.trim() }
}

/** Reads a run of the new tests on the old code. Only a test that ran and failed shows that it can. */
export function evidenceOf({ outcome, exitCode, output }: CheckRun): NonNullable<CheckResult['failFirst']> {
  if (outcome === 'green') return 'no evidence'
  if (outcome === 'fault' || exitCode === null || exitCode >= 126) return 'inconclusive'
  if (failedAssertion.test(output)) return 'evidence'
  return missingModule.test(output) || failedLoad.test(output) ? 'inconclusive' : 'evidence'
}
