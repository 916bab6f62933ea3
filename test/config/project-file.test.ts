import { spawnSync } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { withProjectCommands } from '../../actors/mission/project-commands.ts'
import { readProjectFile } from '../../app/config/project-file.ts'
import { settingsShape } from '../../schemas/settings.ts'
import { project } from '../support/project.ts'
import { writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'

function holding(written, files = {}) {
  const root = scratch()
  writeFiles(root, {
    'muster.yaml': typeof written === 'string' ? written : JSON.stringify(written),
    ...files,
  })
  return root
}

const specialist = (fields) => ({ specialists: { a: { description: 'A', ...fields } } })
const prompted = (folder, path) => ({
  resourceRoots: { p: folder },
  ...specialist({ promptFiles: [{ root: 'p', path }] }),
})

test.each([
  ['', []],
  ['# Later\n', []],
  ['checks:\nsetup:\n', []],
  ['\uFEFFchecks:\r\n  - make test # All of them\r\n', ['make test']],
])('%j is read', async (written, checks) => {
  expect(await readProjectFile(holding(written))).toMatchObject({ checks })
})

test.each([
  ['check: [make]', 'unknown_field', 'Did you mean "checks"?'],
  ['- make', 'invalid_field', 'must be an object'],
  ['checks: [make test || true]', 'noop_check', 'cannot fail'],
  ['checks:\n  - ! grep -r TODO src', 'unreadable_document', 'Put it in quotes'],
  [specialist({ subagentProvider: 'codex' }), 'own_config_only', 'backend'],
  [specialist({ queue: 'gpu' }), 'own_config_only', 'queue'],
  [specialist({ toolFilter: { allow: ['read', 'web_fetch'] } }), 'own_config_only', '"web_fetch"'],
  [prompted('..', 'a.md'), 'path_not_confined', 'resourceRoots.p'],
  [prompted('.git', 'config'), 'invalid_field', 'only .md and .txt'],
  [prompted('docs', 'a.md'), 'prompt_file_unreadable', 'docs/a.md'],
  ...Object.keys(settingsShape)
    .filter((key) => !['budget', 'taskBudget', 'checkMinutes'].includes(key))
    .map((key) => [{ [key]: true }, 'own_config_only', key]),
])('%j is refused with %s', async (written, code, cause) => {
  const root = holding(written)
  const { faults, message } = await readProjectFile(root).catch((error) => error)
  expect(faults).toMatchObject([{ code, what: expect.stringContaining(join(root, 'muster.yaml')) }])
  expect(message).toContain(cause)
})

test('no link leads out of the repository', async () => {
  const outside = holding('', { 'a.md': 'Private' })
  const root = holding(prompted('docs', 'a.md'))
  symlinkSync(outside, join(root, 'docs'))
  await expect(readProjectFile(root)).rejects.toThrow('[prompt_file_linked]')
  const linked = scratch()
  symlinkSync(join(outside, 'muster.yaml'), join(linked, 'muster.yaml'))
  await expect(readProjectFile(linked)).rejects.toThrow('is a link')
})

test.each([
  ['setup', 'echo a # note', "echo 'b')#", 2, 'a\n'],
  ['setup', 'cd /; echo a; exit 0', `test "$PWD" != / && echo "b's!"`, 0, "a\nb's!\n"],
  ['setup', 'exit 3', 'false || echo b', 3, ''],
  ['setup', 'cat <<END\na\nEND', 'true; echo b &', 0, 'a\nb\n'],
  ['teardown', 'echo a', "echo 'b'; exit 4 # note", 4, 'b\na\n'],
  ['teardown', 'echo a; exit 5', "(eval 'echo b')", 5, 'b\na\n'],
  ['teardown', 'echo a', 'echo a', 0, 'a\n'],
])("the file's %s %j and a plan's %j keep their meaning", (field, shared, own, status, stdout) => {
  const file = { checks: [], [field]: shared }
  const joined = withProjectCommands({ [field]: own }, file)
  expect(spawnSync('bash', ['--norc', '-c', joined[field]], { encoding: 'utf8' })).toMatchObject({
    status,
    stdout,
  })
  expect(withProjectCommands(joined, file)).toEqual(joined)
})

test('the terminal takes a plan with no checks, and a wrong file costs no request', async () => {
  const p = await project({ files: { 'muster.yaml': 'checks: [test -f a.txt]\n' } })
  const plan = { goal: 'Write it', tasks: [{ id: 'a', objective: 'Write a.txt' }] }
  for (const command of ['prove', 'graph'])
    expect((await p.muster(command, '--plan', p.save(plan))).code).toBe(0)
  expect((await p.run(plan)).json.state).toBe('completed')

  const asked = p.model.requests.length
  writeFiles(p.root, { 'muster.yaml': 'allowUnconfined: true\n' })
  for (const { code, json } of [await p.run(plan), await p.muster('run', '--json', 'A goal')])
    expect([code, json.error.code]).toEqual([2, 'own_config_only'])
  expect(p.model.requests).toHaveLength(asked)
})

test('the planner is told what the file supplies', async () => {
  const file = { checks: ['make lint'], setup: 'make generate', ...specialist({}) }
  const p = await project({ files: { 'muster.yaml': JSON.stringify(file) } })
  await p.muster('run', 'A goal')
  const [{ lastMessage }] = p.asked('primary')
  expect(lastMessage).toContain('- check: make lint\n- setup: make generate')
  expect(lastMessage).toContain('specialist: a, quick')
  expect(lastMessage).not.toContain('read how its tests run')
})
