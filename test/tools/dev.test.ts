import { spawnSync } from 'node:child_process'
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { root } from '../../tools/dev/checkout.ts'
import { count } from '../../tools/dev/test.ts'
import { scratch } from '../support/scratch.ts'

/** A checkout with the real tooling and the given sources. */
function checkout(files) {
  const directory = scratch()
  const tooling = ['dev', 'tools/dev', 'tools/dev.ts', 'support/refusal.ts', '.dependency-cruiser.js']
  for (const path of [...tooling, 'package.json', 'package-lock.json']) {
    cpSync(join(root, path), join(directory, path), { recursive: true })
  }
  symlinkSync(join(root, 'node_modules'), join(directory, 'node_modules'))
  const write = (path, text) => {
    mkdirSync(dirname(join(directory, path)), { recursive: true })
    writeFileSync(join(directory, path), text)
  }
  for (const [path, text] of Object.entries(files)) write(path, text)
  const run = (program, args, cwd = directory) =>
    spawnSync(join(directory, program), args, { cwd, encoding: 'utf8' })
  return { directory, write, run }
}

const cli = {
  'tsdown.config.ts': "export default { entry: 'cli/muster.ts', fixedExtension: false, dts: false }",
  'cli/muster.ts': 'console.log(process.cwd(), process.argv[2]); process.exitCode = 3',
}

test('./dev muster builds only after a change, and runs in the directory of the caller', () => {
  const { directory, write, run } = checkout(cli)
  const elsewhere = scratch()
  const muster = () => run('dev', ['muster', 'two words'], elsewhere)

  expect(muster()).toMatchObject({ stdout: `${elsewhere} two words\n`, stderr: 'Building.\n', status: 3 })
  expect(muster().stderr).toBe('')
  rmSync(join(directory, 'dist'), { recursive: true })
  expect(muster()).toMatchObject({ stderr: 'Building.\n', status: 3 })
  write('cli/muster.ts', "console.log('Changed')")
  expect(muster().stdout).toBe('Changed\n')
})

test('./dev test counts what matches a path or a name, and no match is a failure', () => {
  const { run } = checkout({
    ...cli,
    'test/sums.test.ts': `import { expect, test } from 'vitest'
      test('adds (1 + 1)', () => expect(1 + 1).toBe(2))
      test('is wrong', () => expect(1 + 1).toBe(3))`,
  })
  const outcome = (filter) => {
    const { stdout, status } = run('dev', ['test', filter])
    return [stdout.trimEnd().split('\n').at(-1), status]
  }

  expect(outcome('sums')).toEqual(['1 passed, 1 failed', 1])
  expect(outcome('(1 + 1)')).toEqual(['1 passed, 0 failed', 0])
  expect(outcome('nothing')).toEqual(['0 passed, 1 failed', 1])
})

test('a file that does not load and an error outside any test count as failures', () => {
  const green = { status: 'passed', assertionResults: [{ status: 'passed' }, { status: 'skipped' }] }
  const broken = { status: 'failed', assertionResults: [] }

  expect(count({ testResults: [green, broken, broken] }, false)).toEqual({ passed: 1, failed: 2 })
  expect(count({ testResults: [green] }, false)).toEqual({ passed: 1, failed: 1 })
})

test('the import rules refuse what the table forbids, and nothing else', () => {
  const value = (path) => `import { x } from '${path}'; console.log(x)`
  const type = (path) => `import type { X } from '${path}'; export type Y = X`
  const backend = 'visualizations/panel/backend'
  const leaves = [
    backend,
    'app',
    'cli',
    'proof',
    'worker',
    'machines',
    'actors',
    'actors/ports',
    'actors/view',
    'adapters/git',
    'schemas',
    'tools',
  ]
  const allowed = {
    'machines/good.ts': value('xstate'),
    'adapters/dsh/good.ts': `${value('../../actors/ports/x.ts')}; ${type('../../machines/x.ts')}`,
    'adapters/git/good.ts': value('./x.ts'),
    'visualizations/good.ts': type('../actors/view/x.ts'),
    'proof/good.ts': value('../actors/x.ts'),
    'cli/good.ts': value('../adapters/git/x.ts'),
    'cli/plugin.ts': value('../app/x.ts'),
    'worker/good.ts': value('../app/x.ts'),
    'app/good.ts': value(`../${backend}/x.ts`),
    [`${backend}/good.ts`]: value('../../../actors/x.ts'),
    'visualizations/panel/good.ts': type('./backend/x.ts'),
  }
  const forbidden = {
    'actors/adapter.ts': type('../adapters/git/x.ts'),
    'actors/cycle.ts': value('./cycle.ts'),
    'actors/host.ts': value('@deepseek-ai/cordis'),
    'adapters/dsh/sibling.ts': value('../git/x.ts'),
    'app/cli.ts': type('../cli/x.ts'),
    'app/proof.ts': value('../proof/x.ts'),
    'app/worker.ts': value('../worker/x.ts'),
    'worker/cli.ts': value('../cli/x.ts'),
    [`${backend}/app.ts`]: type('../../../app/x.ts'),
    [`${backend}/proof.ts`]: value('../../../proof/x.ts'),
    'visualizations/panel/backend-code.ts': value('./backend/x.ts'),
    'app/tool.ts': value('../tools/x.ts'),
    'schemas/machine.ts': value('../machines/x.ts'),
    'machines/files.ts': value('node:fs'),
    'persistence/actor.ts': value('../actors/x.ts'),
    'persistence/machine.ts': value('../machines/x.ts'),
    'proof/adapter.ts': value('../adapters/git/x.ts'),
    'visualizations/view.ts': value('../actors/view/x.ts'),
  }
  const { directory, run } = checkout({
    ...Object.fromEntries(
      leaves.map((folder) => [`${folder}/x.ts`, 'export const x = 1; export type X = 1']),
    ),
    ...allowed,
    ...forbidden,
  })
  const files = Object.keys({ ...allowed, ...forbidden })
  run('node_modules/.bin/depcruise', ['--preserve-symlinks', '-T', 'json', '-f', 'report.json', ...files])
  const { violations } = JSON.parse(readFileSync(join(directory, 'report.json'), 'utf8')).summary

  expect(new Set(violations.map(({ from }) => from))).toEqual(new Set(Object.keys(forbidden)))
})
