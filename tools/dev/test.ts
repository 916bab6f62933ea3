import { spawnSync } from 'node:child_process'
import { existsSync, globSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { messageOf } from '../../support/refusal.ts'
import { build, installedProgram, root, sourceFolders } from './checkout.ts'

export interface Counts {
  passed: number
  failed: number
}

/** The part of vitest's JSON report that is counted. */
interface Report {
  testResults: { status: string; assertionResults: { status: string }[] }[]
}

const run = (program: string, ...args: string[]): boolean =>
  spawnSync(installedProgram(program), args, { cwd: root, stdio: 'inherit' }).status === 0

/** Runs every check that needs no test, and returns how many failed. */
export function check(): number {
  const typed = [...sourceFolders, 'bench', 'tools'].filter((folder) => existsSync(join(root, folder)))
  const checks = {
    Format: () => run('prettier', '--check', '--log-level=warn', '.'),
    'Lint of source': () => run('oxlint', '--deny-warnings', '--type-aware', ...typed),
    'Lint of tests': () =>
      run('oxlint', '--deny-warnings', ...typed.map((name) => `--ignore-pattern=/${name}`)),
    Types: () => run('tsc'),
    'Dead code': () => run('knip', '--no-progress', '--no-config-hints'),
    'Import rules': () => run('depcruise', ...typed),
  }
  return Object.entries(checks).filter(([name, passes]) => {
    const passed = passes()
    console.error(`${name}: ${passed ? 'ok' : 'FAILED'}`)
    return !passed
  }).length
}

/** A file that fails outside its tests counts as one failure, and so does a run that fails outside its files. */
export function count({ testResults }: Report, succeeded: boolean): Counts {
  let passed = 0
  let failed = 0
  for (const file of testResults) {
    const having = (status: string): number =>
      file.assertionResults.filter((each) => each.status === status).length
    passed += having('passed')
    failed += having('failed') || Number(file.status === 'failed')
  }
  return { passed, failed: failed || Number(!succeeded || passed === 0) }
}

/** A filter picks files by their path or, if it is in no path, tests by their name. */
function selection(filter: string): string[] {
  const files = globSync('test/**/*.test.{ts,tsx}', { cwd: root })
  const matching = files.filter((file) =>
    file.toLowerCase().includes(filter.toLowerCase().replace(/^\.\//, '')),
  )
  if (matching.length > 0) return matching
  return [`--testNamePattern=${filter.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')}`]
}

function vitest(filter: string): Counts {
  const directory = mkdtempSync(join(tmpdir(), 'muster-report-'))
  try {
    const file = join(directory, 'report.json')
    const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${file}`]
    const succeeded = run('vitest', 'run', ...reporters, ...(filter ? selection(filter) : []))
    const report = existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as Report) : { testResults: [] }
    const counts = count(report, succeeded)
    if (succeeded && counts.passed === 0) console.error(`No test matches "${filter}".`)
    return counts
  } finally {
    rmSync(directory, { recursive: true })
  }
}

/** Only tests count as passed. A failed check or build counts as one failure. */
export function test(filter: string): Counts {
  let failures = filter ? 0 : check()
  try {
    build()
  } catch (error) {
    console.error(messageOf(error))
    failures++
  }
  const { passed, failed } = vitest(filter)
  return { passed, failed: failed + failures }
}
