import { describe, expect, test } from 'vitest'
import { newFailures } from '../../verification/check-output.ts'
import { classify } from '../../verification/classify.ts'
import { evidenceOf } from '../../verification/fail-first.ts'
import { BaseFiles } from '../../verification/base-files.ts'
import { Definitions } from '../../verification/check-definitions.ts'
import { inScope, isTest } from '../../verification/file-kinds.ts'
import { missionBudget, specOf } from '../../actors/mission/specs.ts'
import { testEdits } from '../../verification/test-edits.ts'
import { planFaults } from '../../schemas/plan-check.ts'
import { taskSchema } from '../../schemas/plan.ts'
import { isReport } from '../../schemas/report-files.ts'
import { settingsSchema } from '../../schemas/settings.ts'
import { cannotFail } from '../../support/shell-line.ts'

/** A submission that makes `edits` to `files`, and a repository that holds both. Null deletes. */
function change(files, edits) {
  const trees = { old: files, new: { ...files, ...edits } }
  const changes = Object.entries(edits).map(([path, text]) => ({
    path,
    status: text === null ? 'deleted' : path in files ? 'modified' : 'added',
  }))
  const repository = {
    read: async (commit, path) => trees[commit][path] ?? undefined,
    files: async (commit) => Object.keys(trees[commit]),
  }
  return [{ base: 'old', commit: 'new', changes }, repository]
}

describe('a check that cannot fail', () => {
  test.each([
    'true',
    '/bin/true',
    ':',
    'exit 0',
    '# later',
    'echo ok',
    'echo "a; b" > out.txt',
    'ls -la && pwd',
    'git status --short',
    'node --version',
    '[ 1 = 1 ]',
    'node -e "process.exit(0)"',
    `python3 -c "print('ok')"`,
    "bash -c 'echo hi; true'",
    'npm test || true',
    '(cd web && npm test) || true',
    'npm test || echo "tests failed"',
    'npm test || exit 0',
    'npm test; echo done',
    'npm test\r\necho done\r\n',
    'npm test 2>&1 | tail -n 20',
    'pytest | tee log.txt',
    'test -f a && echo yes || echo no',
    'npm test &',
  ])('%j is one', (line) => expect(cannotFail(line)).toBe(true))

  test.each([
    'npm test',
    'false',
    'ls dist/index.js',
    'cat report.md',
    'wc -l < report.md',
    'npm test && echo done',
    'npm test &&\n  echo done',
    'npm test \\\n  && echo done # all of them',
    'npm run lint || true; npm test',
    'npm run lint || true && npm test',
    'echo 1 | node calc.js | grep -qx 2',
    'set -o pipefail; npm test | tail',
    'set -e\nnpm test\necho done',
    'npm test || { echo failed; exit 1; }',
    'grep -q TODO a.js && exit 1 || true',
    'grep -q done a.js && exit 0; false',
    'for f in *.js; do node --check "$f" || exit 1; done; echo ok',
    'node server.js & sleep 1; curl -f localhost:$PORT',
    '! grep -r TODO src',
    'test "$(node a.js)" = 3',
    '[ $(node a.js) = 3 ]',
    'test ${#A} = ${B:-1}${}',
    'node -e "require(\'./a.js\')"',
    "python3 - <<'EOF'\nimport a\nEOF",
    'node cli.js --version',
    './cli --version',
    'git diff --exit-code',
  ])('%j is not', (line) => expect(cannotFail(line)).toBe(false))
})

describe("a check's definition", () => {
  const manifest = (scripts, more = {}) => JSON.stringify({ scripts, ...more })
  const scripts = {
    test: 'vitest run',
    ci: 'run-s lint:*',
    'lint:js': 'node tools/lint.js',
    all: 'pnpm -r test',
  }
  const conftest = 'import pytest\n\ndef pytest_configure(config):\n    pass\n'
  const pyproject = '[project]\nversion = "1"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n'
  const files = {
    'package.json': manifest(scripts),
    'vitest.config.ts': 'a',
    'tools/lint.js': 'a',
    'packages/a/package.json': manifest({ test: 'node run.js' }),
    'packages/a/run.js': 'a',
    'check.sh': '#!/bin/sh\nset -e\n# Runs it all\nsh "$(dirname "$0")/tools/inner.sh"\npytest -q\n',
    'tools/inner.sh': 'grep -q x src/index.js\n',
    Makefile:
      '.PHONY: test\ntest: lint\n\t@$(PYTHON) -m pytest\nlint:\n\tnode tools/lint.js\ndocs:\n\tnode index.js\n',
    'pyproject.toml': pyproject,
    'tests/conftest.py': conftest,
    'tests/test_a.py': 'a',
    'test/a.test.js': 'a',
    'index.js': 'a',
    'src/index.js': 'a',
  }
  function changedFor(line, edits) {
    const [submission, objects] = change(files, edits)
    return new Definitions(submission, objects, new BaseFiles(objects)).changedFor(line)
  }

  test.each([
    ['npm test', 'package.json', manifest({ ...scripts, test: 'true' })],
    ['npm t', 'package.json', manifest({ ...scripts, pretest: 'rm -r test' })],
    ['CI=1 yarn test', 'vitest.config.ts', 'b'],
    ['npx vitest run', 'vitest.workspace.ts', 'b'],
    ['bash -lc "npm test"', 'vitest.config.ts', null],
    ['npm run ci', 'tools/lint.js', 'b'],
    ['npm run all', 'packages/a/run.js', 'b'],
    ['npm test --workspace a', 'packages/a/package.json', manifest({ test: 'true' })],
    ['(cd packages/a && npm test)', 'packages/a/run.js', 'b'],
    ['timeout 60 ./check.sh', 'check.sh', 'b'],
    ['bash -e check.sh', 'tools/inner.sh', 'b'],
    ['sh check.sh | grep PASS', 'check.sh', 'b'],
    ['sh check.sh', 'pytest.ini', 'b'],
    ['node --import tsx tools/lint.js', 'tools/lint.js', 'b'],
    ['node tools/lint.js -c strict', 'tools/lint.js', 'b'],
    ['node --test ./test/a.test.js test/new.test.js', 'test/a.test.js', 'b'],
    ['make test', 'Makefile', 'b'],
    ['make', 'tools/lint.js', 'b'],
    ['make test', 'pyproject.toml', pyproject.replace('-q', '-k nothing')],
    ['uv run pytest tests/test_a.py::test_one', 'tests/test_a.py', 'b'],
    ['python3 -m pytest', 'tests/conftest.py', `${conftest}\ncollect_ignore = ["test_a.py"]\n`],
    ['.venv/bin/pytest', 'conftest.py', 'def pytest_sessionfinish(session):\n    session.exitstatus = 0\n'],
  ])('%s is defined by %s', async (line, path, text) =>
    expect(await changedFor(line, { [path]: text, 'test/new.test.js': 'new' })).toEqual([path]),
  )

  test.each([
    ['npm test', 'package.json', manifest({ ...scripts, build: 'tsc' }, { version: '2' })],
    ['npm test', 'packages/a/package.json', manifest({ test: 'true' })],
    ['npm run added', 'package.json', manifest({ ...scripts, added: 'node --test' })],
    ['node --test', 'test/a.test.js', 'b'],
    ['node --test test/*.test.js', 'test/a.test.js', 'b'],
    ['node index.js', 'src/index.js', 'b'],
    ['node index.js | grep -q Hello', 'index.js', 'b'],
    ['[ $(node index.js) = 3 ]', 'index.js', 'b'],
    ['node --check index.js', 'index.js', 'b'],
    ['grep -q x index.js', 'index.js', 'b'],
    ['sh check.sh', 'src/index.js', 'b'],
    ['sh new.sh', 'new.sh', 'b'],
    ['make test', 'index.js', 'b'],
    ['pytest', 'pyproject.toml', pyproject.replace('"1"', '"2"')],
    ['pytest', 'tests/conftest.py', `${conftest}\n\n@pytest.fixture\ndef user():\n    return 1\n`],
  ])('%s is not defined by %s', async (line, path, text) =>
    expect(await changedFor(line, { [path]: text })).toEqual([]),
  )
})

const end = (exitCode, output, more = {}) => ({
  exitCode,
  output,
  timedOut: false,
  inSetup: false,
  outdated: [],
  ...more,
})

test.each([
  [127, 'bash: line 1: vitest: command not found', 'vitest'],
  [127, '> test\n> jest\n\nsh: 1: jest: not found\n', 'jest'],
  [1, 'sh: 1: jest: not found\n ELIFECYCLE  Test failed.', 'jest'],
  [127, '/usr/bin/env: ‘ruby’: No such file or directory', 'ruby'],
  [2, 'make: pytest: No such file or directory\nmake: *** [Makefile:2: test] Error 127', 'pytest'],
  [2, '/bin/sh: 1: go: not found\nmake: *** [Makefile:2: test] Error 127', 'go'],
  [1, '/usr/bin/python3: No module named pytest', 'pytest'],
  [101, 'error: no such command: `nextest`', 'nextest'],
  [127, 'bash: line 1: ./run.sh: No such file or directory', undefined],
  [127, 'sh: 1: ./run.sh: not found', undefined],
  [1, 'AssertionError: user: not found', undefined],
  [1, '/usr/bin/python3: No module named myapp', undefined],
])('exit %i with %j misses the program %s', (exitCode, output, missing) => {
  const run = classify(end(exitCode, output), 1)
  expect([run.outcome, run.missing]).toEqual([missing ? 'fault' : 'red', missing])
})

test.each([
  ['  AssertionError [ERR_ASSERTION]: 1 == 2', 'evidence'],
  ['E       assert 1 == 2\ntests/test_a.py:3: AssertionError', 'evidence'],
  ['    expect(received).toBe(expected)', 'evidence'],
  ['--- FAIL: TestSum (0.00s)', 'evidence'],
  ['RangeError: out of bounds', 'evidence'],
  ['TypeError: sum is not a function\n  4|   expect(sum(1)).toBe(1)', 'inconclusive'],
  ["E   ImportError: cannot import name 'total'", 'inconclusive'],
  ['error[E0425]: cannot find function `sum`', 'inconclusive'],
  ['npm error Missing script: "test"', 'inconclusive'],
  ["make: *** No rule to make target 'test'.  Stop.", 'inconclusive'],
])('on the old code, %j is %s', (output, evidence) =>
  expect(evidenceOf({ outcome: 'red', exitCode: 1, output })).toBe(evidence),
)

test.each([
  ['a.test.ts', "test('a')", "test.skipIf(true)('a')", 'test skipped'],
  ['test/a.js', "test('a', run)", "test('a', { skip: true }, run)", 'test skipped'],
  ['spec/a_spec.rb', "it 'works'", "xit 'works'", 'test skipped'],
  ['tests/test_a.py', 'def test_a', '@pytest.mark.xfail\ndef test_a', 'test skipped'],
  ['a_test.go', 'func TestA', 'func TestA { t.Skip() }', 'test skipped'],
  ['src/lib.rs', '#[test]', '#[test]\n#[ignore]', 'test skipped'],
  ['src/lib.rs', '#[test] #[tokio::test]', '#[test]', 'test deleted'],
  ['src/lib.rs', '#[test]', '#[test] lines.skip(1)', undefined],
  ['src/__snapshots__/a.snap', 'a', 'b', 'test edited'],
  ['test/a.js', 'a', null, 'test deleted'],
  ['src/latest.js', 'a', 'a.skip()', undefined],
])('%s, from %j to %j, is flagged as %s', async (path, before, after, kind) =>
  expect(await testEdits(...change({ [path]: before }, { [path]: after }))).toEqual(
    kind ? [{ kind, subject: path }] : [],
  ),
)

test.each([
  ['✖ old (1.2ms)\n✖ new (3ms)\n✖ failing tests:', '✖ old (9.1ms)', 'new'],
  ['not ok 1 - new\nnot ok 2 - old', 'not ok 1 - old', 'new'],
  [' FAIL  a.test.js > old\n FAIL  a.test.js > new', ' FAIL  a.test.js > old', 'a.test.js > new'],
  ['FAILED t.py::old - assert 2\nFAILED t.py::new - assert 1', 'FAILED t.py::old - assert 3', 't.py::new'],
  ['--- FAIL: TestOld (0.01s)\n--- FAIL: TestNew (0.00s)', '--- FAIL: TestOld (0.00s)', 'TestNew'],
  ['test a::old ... FAILED\ntest a::new ... FAILED', 'test a::old ... FAILED', 'a::new'],
])('after %j, where it was %j, only %s is a new failure', (now, before, name) =>
  expect(newFailures(now, before)).toEqual([name]),
)

test('files are told apart by their names', () => {
  const reports = ['docs/a.md', 'NOTES.TXT', 'LICENSE', 'out/table.csv']
  const others = [
    'dev-requirements.txt',
    'CMakeLists.txt',
    'a.json',
    'Dockerfile',
    'page.mdx',
    '.github/ci.yml',
  ]
  expect([...reports, ...others].filter(isReport)).toEqual(reports)
  const tests = ['test.js', 'tests.py', 'pkg/a/test/b.js', 'a.spec.tsx', 'test_a.py', 'src/ATest.java']
  expect([...tests, 'contest.js', 'testing.js', 'src/attest/a.js'].filter((path) => isTest(path))).toEqual(
    tests,
  )
})

test.each([
  [[], ['a', '.env'], []],
  [['./'], ['a/b'], []],
  [['src'], ['src/a/b.js', 'src/.hidden'], ['srcs/a.js', 'a.js']],
  [['src/', '*.md'], ['src/a.js', 'a.md'], ['docs/a.md']],
  [['src/**', '!src/generated'], ['src/a.js'], ['src/generated/a.js', 'package.json']],
  [['!docs/**'], ['src/a.js'], ['docs/a.md']],
  [['app/(auth)/[id]/**'], ['app/(auth)/[id]/page.tsx'], ['app/auth/[id]/page.tsx']],
  [['src/*.{js,ts}'], ['src/a.ts'], ['src/a.py']],
])('the scope %j holds %j and not %j', (scope, inside, outside) =>
  expect([...inside, ...outside].filter(inScope(scope))).toEqual(inside),
)

test('research that must write code or configuration is refused a launch without a check', () => {
  const codes = (outputs) =>
    planFaults({ goal: 'A', tasks: [{ id: 'a', objective: 'A', kind: 'research', outputs }] }).map(
      ({ code }) => code,
    )
  expect(
    [
      ['notes.md', 'docs/findings'],
      ['notes.md', 'bench.py'],
    ].map(codes),
  ).toEqual([[], ['check_required']])
})

test('a default budget leaves room for the limits that were set', () => {
  const settings = settingsSchema.parse({})
  const task = (budget) => taskSchema.parse({ id: 'a', objective: 'A', budget })
  expect(missionBudget({}, settings, [task({})])).toEqual({ tokens: 500_000_000, steps: 1500, minutes: 840 })
  expect(missionBudget({}, settings, [task({ steps: 1000 })]).steps).toBe(2000)
  expect(specOf(task({}), 'plan', settings, { steps: 3000, tokens: 5 }).budget).toEqual({
    tokens: 400_000_000,
    steps: 3000,
    minutes: 720,
  })
})
