// Reads what the common tools print when they fail.
import type { CommandEnd } from '../actors/ports/host.ts'
import { clip } from '../support/text.ts'

// Runners quote the test's source around any error, so only their own words for a failed assertion count.
export const failedAssertion =
  /^\W*(E +)?AssertionError|ERR_ASSERTION|^\W*assertion\b.*failed|^E +assert |^--- FAIL|^\W*(Error: )?expect\(received\)/im
export const missingModule =
  /ERR_MODULE_NOT_FOUND|Cannot find (module|package)|Failed to (load|resolve)|ModuleNotFoundError|No module named/
export const failedLoad =
  /does not provide an export|is not (a function|a constructor|defined)|SyntaxError|ImportError|AttributeError|No such file|Could not find|cannot find symbol|error(\[E\d+\]| TS\d+)|\[build failed\]|Missing script|No rule to make target|No test files found|[Nn]o tests (ran|found)|The plan's setup failed/

/** A compiler's verdict, which is the same each time. */
export const failedBuild =
  /^(E +)?(SyntaxError: (?!.*JSON)|IndentationError)|\berror(\[E\d+\]| TS\d+)|\[build failed\]|COMPILATION ERROR|:\d+:\d+: error: /m

const distinct = (matches: Iterable<string[]>): string[] => [
  ...new Set([...matches].map((match) => match.slice(1).find(Boolean) ?? match[0]!)),
]

/** Whole packages that could not be loaded, as opposed to a file or a part of a package. */
export const missingPackages = (output: string): string[] =>
  distinct(
    output.matchAll(
      /(?:Cannot find (?:module|package)|Failed to resolve import|No module named) ['"]((?:@[\w.-]+\/)?\w[\w-]*)['"]/g,
    ),
  )

/** The words of each line that tells of a missing file, and where a missing Python module would be. */
export const missingFiles = (output: string): string[] => [
  ...(output.match(/^.*(No such file|ENOENT|Cannot find module|does not exist).*$/gim) ?? [])
    .slice(0, 20)
    .flatMap((line) => line.match(/[\w.@+-]*[./][\w.@+/-]*\w/g) ?? []),
  ...distinct(output.matchAll(/No module named '([\w.]+)'/g)).flatMap((name) =>
    ['', 'src/'].map((top) => `${top}${name.replaceAll('.', '/')}.py`),
  ),
]

/** The output without what it says in passing: warnings, and the names of tests that passed or were skipped. */
export const withoutAsides = (output: string): string =>
  output.replace(
    /^(.*\b(warn(ing)?|skip(ped|ping|s)?)\b.*|[ \t]*(✔|✓|√|ok \d|# Subtest|--- PASS|=== RUN).*|.*( PASSED\b.*|\.\.\. ok))$/gim,
    '',
  )

export const refusedConnection = /ECONNREFUSED|connection.{0,80}refused|(can't|could not|cannot) connect/i
const database =
  /postgres|mysql|mariadb|redis|mongo|jdbc|psycopg|amqp|database|\b(543\d|330[67]|63(79|80)|2701\d|5672)\b/i
const noNetwork = /\bENOTFOUND\b|EAI_AGAIN|could not resolve host|failure in name resolution/i

const outsideErrors: Record<string, (line: string) => boolean> = {
  'a port that is taken': (line) => /\bEADDRINUSE\b|address already in use/i.test(line),
  'a database that is down': (line) => refusedConnection.test(line) && database.test(line),
  'a host that is not found': (line) => noNetwork.test(line),
  'a full disk': (line) => /\bENOSPC\b|no space left on device/i.test(line),
}

/** What the output says is wrong outside the project. */
export function outsideFailures(output: string): string[] {
  const all = withoutAsides(output).split('\n')
  return Object.entries(outsideErrors).flatMap(([name, isIn]) => (all.some(isIn) ? name : []))
}

/** Whether an installer could not reach its registry, or was not let in. */
export const lacksRegistry = (output: string): boolean =>
  [noNetwork, refusedConnection, /\bE?40[13]\b|ETIMEDOUT|timed out|ENOTCACHED|offline|certificate/i].some(
    (words) => words.test(output),
  )

/** The places that errors and stack traces name, as `path:line`. */
export const placesIn = (output: string): string[] =>
  [
    ...output
      .replace(/^.*(\bwarning\b|-->).*$/gim, '')
      .matchAll(/(?<![\w./@-])([\w./@-]+)(?::|", line )(\d+)/g),
  ].map(([, path, line]) => `${path}:${line}`)

/** The lines that tell of a failure, without the numbers and paths that differ from run to run. */
export const complaintsIn = (output: string): Set<string> =>
  new Set(
    output
      .split('\n')
      .filter((line) => /error|fail|assert|exception|panic|not ok|✖/i.test(line) && !/skip|pass/i.test(line))
      .map((line) => line.replace(/\S+/g, (word) => (/[\d/]/.test(word) ? '' : word)).trim()),
  )

/** The program that was not found on PATH. A missing file that is named by its path is the work's own fault. */
export function missingProgram({ exitCode, output }: CommandEnd): string | undefined {
  const named =
    /^\S*python[\d.]*: No module named (pytest|mypy|ruff|flake8|tox|nox|coverage)$/m.exec(output) ??
    /^error: no such command: `([\w-]+)`/m.exec(output) ??
    /^make(?:\[\d+\])?: ([\w.+-]+): (?:No such file or directory|Command not found)$/m.exec(output)
  // Make and pnpm end with a code of their own, and say which one they saw.
  if (named || (exitCode !== 127 && !/\] Error 127$|ELIFECYCLE/m.test(output))) return named?.[1]
  return (/(?:^|: )([\w.+-]+): (?:command )?not found$/m.exec(output) ??
    /\benv: ['‘]?([\w.+-]+)['’]?: No such file or directory$/m.exec(output))?.[1]
}

/** The package whose build output is missing. As a rule it is a sibling in a monorepo. */
export const unbuiltPackage = (output: string): string | undefined =>
  (/Cannot find module '[^'\n]*\/node_modules\/((?:@[\w.-]+\/)?[\w.-]+)\/(?:dist|build|lib|out)\//.exec(
    output,
  ) ?? /Failed to resolve entry for package "([^"\n]+)"/.exec(output))?.[1]

/** How node:test, TAP, vitest, jest, pytest, unittest, go and cargo name a test that failed. */
const failedTest =
  /^[ \t]*(?:(?:✖|●|not ok \d+ -|FAIL:? |--- FAIL:|FAILED|ERROR:?(?= \S*test)) *(?!failing tests:)(\S.*)|test (\S+) \.\.\. FAILED)$/gm

export const failuresIn = (output: string) =>
  new Set(
    [...output.matchAll(failedTest)].map(([, name, other]) =>
      clip((name ?? other!).replace(/ \([\d.]+ ?m?s\)$|(?<=::\S+) - .*/, ''), 200),
    ),
  )

/** The tests that fail only now. Only the ends of both outputs are known, so this is shown but fails nothing. */
export function newFailures(now: string, before: string): string[] {
  const known = failuresIn(before)
  return [...failuresIn(now)].filter((name) => !known.has(name)).slice(0, 20)
}
