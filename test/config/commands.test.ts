import { expect, test } from 'vitest'
import { project, task } from '../support/project.ts'
import { fixture } from './fixtures.ts'

const [flash, pro] = ['deepseek-v4-flash', 'deepseek-v4-pro']
const route = (model, more) => ({ id: model, provider: 'deepseek-official', model, ...more })
const only = (specialist) => ({ specialists: { a: { description: 'd', ...specialist } } })

test('doctor and explain end with 0, 1 or 2 against a fixture', async () => {
  const { muster, save } = await project()
  const check = (command, config, ...flags) =>
    muster(command, save(config), '--providers', save(fixture), ...flags)
  const fragment = {
    acpProviderRows: [],
    legionCatalogLayer: { id: 'acp', profiles: only({ subagentProvider: 'pi' }).specialists },
  }
  const [fine, explained, unable, ...unreadable] = await Promise.all([
    check('doctor', fragment),
    check('explain', only({ routes: [route(pro)] })),
    check('explain', only({ subagentProvider: 'codex' }), '--json'),
    check('doctor', 'specialists: ['),
    check('doctor', {
      ...only({ promptFiles: [{ root: 'r', path: 'gone.md' }] }),
      resourceRoots: { r: 'r' },
    }),
    muster('doctor', save({}), '--providers', save({ ...fixture, version: 2 })),
  ])
  expect(fine).toMatchObject({ code: 0, stdout: expect.stringContaining('warning [backend_unavailable]') })
  expect(explained).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`deepseek-official/${pro} (eligible)`),
  })
  expect(unable).toMatchObject({
    code: 1,
    json: { kind: 'legion-explain', ok: false, specialists: [{ active: false }] },
  })
  expect(unreadable.map(({ code }) => code)).toEqual([2, 2, 2])
})

test('doctor without a fixture asks the real host, and no model', async () => {
  const { muster, save, model } = await project()
  const wrong = only({ routes: [route(pro, { reasoningEffort: 'heroic' }), route('deepseek-v9')] })
  const [text, fine, broken] = await Promise.all([
    muster('doctor'),
    muster('doctor', '--json'),
    muster('doctor', save(wrong), '--json'),
  ])
  expect(text.stdout).toContain(` ${fine.json.host.Node}, which the host runs on\n`)
  expect(fine).toMatchObject({ code: 0, json: { diagnostics: [], host: { Sandbox: 'confines' } } })
  expect(broken).toMatchObject({
    code: 1,
    json: { diagnostics: [{ code: 'unknown_effort' }, { code: 'unlisted_model', severity: 'warning' }] },
  })
  expect([...model.requests, ...model.chores]).toEqual([])
})

test('in a mission one model writes and another reviews', async () => {
  const tooSmall = route(pro, { constraints: { minContextTokens: 1e9 } })
  const specialists = {
    writer: { description: 'd', routes: [tooSmall, route(flash)] },
    judge: { description: 'd', agentOptions: { model: pro }, persona: 'Be stern.', readOnly: true },
  }
  const { run, asked } = await project({ config: { specialists } })
  const { code } = await run({
    members: [{ specialist: 'judge' }, { specialist: 'writer' }],
    tasks: [task('a')],
  })
  expect(code).toBe(0)
  expect(asked('work')).toMatchObject([{ model: flash }, { model: flash }])
  expect(asked('review')).toMatchObject([{ model: pro, system: expect.stringContaining('Be stern.') }])
})
