import { chmodSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readProjectFile } from '../../app/config/project-file.ts'
import { findChecks } from '../../cli/init/find-checks.ts'
import { cli, launch } from '../support/project.ts'
import { makeRepository, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'

const npm = (scripts, more = {}) => ({ 'package.json': JSON.stringify({ scripts, ...more }, null, '\t') })
const commandsIn = async (root) => (await findChecks(root)).map(({ command }) => command)
const init = (root, ...args) => launch([cli, 'init', '--repo', root, ...args], {}).ended

test.each([
  [
    npm({ test: 'vitest', lint: 'eslint src test', typecheck: 'tsc', build: 'tsc' }),
    ['npm run lint', 'npm run typecheck', 'npm test'],
  ],
  [{ ...npm({ test: 'jest' }), 'pnpm-lock.yaml': '' }, ['pnpm test']],
  [{ ...npm({ test: 'jest' }, { packageManager: 'yarn@4.1.0' }), 'bun.lock': '' }, ['yarn test']],
  [{ ...npm({ test: 'jest --watchAll=false' }), 'bun.lockb': '' }, ['bun run test']],
  [npm({ test: 'echo "Error: no test specified" && exit 1', lint: 'echo none', tsc: 'tsc -w' }), []],
  [
    npm({ test: 'jest --watch', 'test:ci': 'jest', lint: 'run-s lint:*', 'lint:js': 'eslint --fix .' }),
    ['npm run test:ci'],
  ],
  [
    npm({ pretest: 'prettier --write .', test: 'jest', 'format:check': 'prettier -c .' }),
    ['npm run format:check'],
  ],
  [{ 'package.json': '\uFEFF{"scripts": {"test": "ava", "lint": 1}}\r\n' }, ['npm test']],
  [{ 'Cargo.toml': '[package]\n' }, ['cargo test']],
  [
    { 'Cargo.toml': '[workspace]\n[workspace.lints.clippy]\n', '.rustfmt.toml': '' },
    ['cargo fmt --all --check', 'cargo clippy --workspace -- -D warnings', 'cargo test --workspace'],
  ],
  [{ 'go.mod': '' }, ['go vet ./...', 'go test ./...']],
  [
    { 'go.mod': '', '.golangci.yml': '', Makefile: 'test: gen\r\n\t@go test -race ./...\r\n\t@echo ok\r\n' },
    ['golangci-lint run', 'make test'],
  ],
  [
    { 'go.mod': '', Makefile: 'lint: fmt\n\tgo vet\nfmt:\n\tgofmt -s -w .\ntest := 1\ncheck:\n\t-go test\n' },
    ['go vet ./...', 'go test ./...'],
  ],
  [
    { ...npm({ test: 'ava' }), Makefile: 'check: lint unit\nlint: ; shellcheck *.sh\nunit:\n\tnpm test\n' },
    ['make lint', 'make check'],
  ],
  [{ 'pom.xml': '' }, ['mvn -B test']],
  [{ 'build.gradle.kts': '', gradlew: '' }, ['sh gradlew check']],
  [
    {
      'uv.lock': '',
      'pyproject.toml': 'dev = ["pytest"]\n[tool.ruff]\nfix = true\n[tool.mypy]\nfiles = "src"\n',
    },
    ['uv run ruff check --no-fix .', 'uv run mypy', 'uv run pytest'],
  ],
  [
    {
      'pyproject.toml': '[tool.poetry]\n',
      'mypy.ini': '[mypy]\n',
      'tests/test_a.py': 'def test_a(): pass\n',
    },
    ['poetry run mypy .', 'poetry run pytest'],
  ],
  [{ 'requirements-dev.txt': 'pytest==8\nruff\n' }, ['python3 -m pytest']],
  [{ 'tests/test_a.py': 'import unittest\n' }, ['python3 -m unittest discover -s tests']],
])('%j suggests %j', async (files, commands) => {
  const root = scratch()
  writeFiles(root, files)
  expect(await commandsIn(root)).toEqual(commands)
})

test('init writes a file that reads back, and never writes over one', async () => {
  const root = makeRepository({ ...npm({ 'lint:check': 'eslint .' }), 'pom.xml': '', mvnw: '' })
  chmodSync(join(root, 'mvnw'), 0o755)
  const path = join(root, 'muster.yaml')
  const checks = ['npm run lint:check', './mvnw -B test']
  expect(await init(root, '--json')).toMatchObject({ code: 0, json: { path, checks } })
  expect(await readProjectFile(root)).toMatchObject({ checks })

  writeFiles(root, { 'muster.yaml': '# Mine\n' })
  expect(await init(root)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('[project_file_exists]'),
  })
  expect(readFileSync(path, 'utf8')).toBe('# Mine\n')
})

test('init that finds nothing says so, and writes nothing', async () => {
  const root = makeRepository({ 'README.md': '' })
  expect(await init(root)).toMatchObject({ code: 1, stderr: expect.stringContaining('[no_checks_found]') })
  expect(existsSync(join(root, 'muster.yaml'))).toBe(false)
})
