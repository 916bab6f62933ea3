// What a check's end says: about the work, or only about the machine.
import { clip, someOf, tail } from '../support/text.ts'
import type { CheckResult, CheckRun } from '../actors/runtime/facts.ts'
import type { CheckEnd } from '../actors/ports/executor.ts'
import { isLockfile } from './file-kinds.ts'

// Runners quote the test's source around any error, so only their own words for a failed assertion count.
const failedAssertion =
  /^\W*(E +)?AssertionError|ERR_ASSERTION|^\W*assertion\b.*failed|^E +assert |^--- FAIL|^\W*(Error: )?expect\(received\)/im
const missingModule =
  /ERR_MODULE_NOT_FOUND|Cannot find (module|package)|Failed to (load|resolve)|ModuleNotFoundError|No module named/
const failedLoad =
  /does not provide an export|is not (a function|a constructor|defined)|SyntaxError|ImportError|AttributeError|No such file|Could not find|cannot find symbol|error(\[E\d+\]| TS\d+)|\[build failed\]|Missing script|No rule to make target|No test files found|[Nn]o tests (ran|found)|The plan's setup failed/

/** A program that is looked for on PATH. A path that is missing is the work's own affair. */
function missingProgram({ exitCode, output }: CheckEnd): string | undefined {
  const named =
    /^\S*python[\d.]*: No module named (pytest|mypy|ruff|flake8|tox|nox|coverage)$/m.exec(output) ??
    /^error: no such command: `([\w-]+)`/m.exec(output) ??
    /^make(?:\[\d+\])?: ([\w.+-]+): (?:No such file or directory|Command not found)$/m.exec(output)
  // Make and pnpm end with a code of their own, and say which one they saw.
  if (named || (exitCode !== 127 && !/\] Error 127$|ELIFECYCLE/m.test(output))) return named?.[1]
  return (/(?:^|: )([\w.+-]+): (?:command )?not found$/m.exec(output) ??
    /\benv: ['‘]?([\w.+-]+)['’]?: No such file or directory$/m.exec(output))?.[1]
}

const installers: Record<string, string> = {
  'pnpm-lock.yaml': 'pnpm install',
  'yarn.lock': 'yarn install',
  'uv.lock': 'uv sync',
  'poetry.lock': 'poetry install',
  'pyproject.toml': 'pip install -e .',
  'requirements.txt': 'pip install -r requirements.txt',
  'composer.lock': 'composer install',
  'Gemfile.lock': 'bundle install',
  'go.sum': 'go mod vendor',
}

const installerOf = (manifests: readonly string[]): string =>
  Object.entries(installers).find(([name]) => manifests.some((path) => path.endsWith(name)))?.[1] ??
  'npm install'

/** A package that is installed, less the files that its build makes: a sibling in a monorepo, as a rule. */
export const unbuiltPackage = (output: string): string | undefined =>
  (/Cannot find module '[^'\n]*\/node_modules\/((?:@[\w.-]+\/)?[\w.-]+)\/(?:dist|build|lib|out)\//.exec(
    output,
  ) ?? /Failed to resolve entry for package "([^"\n]+)"/.exec(output))?.[1]

export function outcomeOf(end: CheckEnd, minutes: number): Pick<CheckRun, 'outcome' | 'output' | 'missing'> {
  const { exitCode, timedOut, output, inSetup, outdated } = end
  const green = exitCode === 0 && !timedOut
  if (
    outdated.some((path) => isLockfile(path)) ||
    (outdated.length > 0 && !green && missingModule.test(output))
  )
    return {
      outcome: 'fault',
      output: `${someOf(outdated)} changed, so the installed dependencies no longer fit. Give the mission a setup that installs them, such as "${installerOf(outdated)}".`,
    }
  if (green) return { outcome: 'green', output: tail(output, 600) }
  const missing = missingProgram(end)
  if (missing)
    return {
      outcome: 'fault',
      missing,
      output: `The program "${missing}" is not installed.\n${tail(output, 600)}`,
    }
  const remark = `${inSetup ? "The plan's setup failed. " : ''}${timedOut ? `It was stopped after ${minutes} minutes, the mission's checkMinutes.` : ''}`
  return { outcome: 'red', output: `${output}\n${remark}`.trim() }
}

/** Reads a run of the new tests on the old code. Only a test that ran and failed shows that it can. */
export function evidenceOf({ outcome, exitCode, output }: CheckRun): NonNullable<CheckResult['failFirst']> {
  if (outcome === 'green') return 'no evidence'
  if (outcome === 'fault' || exitCode === null || exitCode >= 126) return 'inconclusive'
  if (failedAssertion.test(output)) return 'evidence'
  return missingModule.test(output) || failedLoad.test(output) ? 'inconclusive' : 'evidence'
}

/** How node:test, TAP, vitest, jest, pytest, unittest, go and cargo name a test that failed. */
const failedTest =
  /^[ \t]*(?:(?:✖|●|not ok \d+ -|FAIL:? |--- FAIL:|FAILED|ERROR:?(?= \S*test)) *(?!failing tests:)(\S.*)|test (\S+) \.\.\. FAILED)$/gm

const failuresIn = (output: string) =>
  new Set(
    [...output.matchAll(failedTest)].map(([, name, other]) =>
      clip((name ?? other!).replace(/ \([\d.]+ ?m?s\)$|(?<=::\S+) - .*/, ''), 200),
    ),
  )

/** What a check that was red anyway may hide. Only the outputs' tails are known, so it informs and never blames. */
export function newFailures(now: string, before: string): string[] {
  const known = failuresIn(before)
  return [...failuresIn(now)].filter((name) => !known.has(name)).slice(0, 20)
}
