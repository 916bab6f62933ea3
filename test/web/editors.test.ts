// The draft editor, the settings card and the receipts, in the real web app.
import { expect, test } from 'vitest'
import { call, say } from '../../tools/scripted-model.ts'
import { defaultModel } from '../support/host.ts'
import { hang, task } from '../support/project.ts'
import { writeFiles } from '../support/repository.ts'
import { button, expectAccessible, expectText, openSettings, type, webApp } from './app.ts'

const draft = {
  goal: 'Write two files',
  criteria: ['The first', 'The second'],
  tasks: [task('one', { covers: ['c1'] }), task('two', { covers: ['c2'], needs: ['one'] })],
}
const delegate = Promise.withResolvers()

const app = await webApp((request) => {
  const { role, step, lastMessage } = request
  if (role === 'work') return hang(request)
  if (role !== 'primary') return delegate.promise
  if (step > 0 || !/Ask a specialist|swarm_launch/.test(lastMessage)) return say('Done.')
  if (lastMessage.includes('Ask a specialist'))
    return call('legion', {
      specialist: 'quick',
      description: 'Count the files',
      prompt: 'Count',
      run_in_background: false,
    })
  return call(
    'swarm_launch',
    lastMessage.includes('Priced')
      ? { ...draft, goal: 'Priced', budget: { usd: 1 } }
      : { ...draft, draft: true },
  )
})
const { page, dock, tab, host, root } = app
const shown = async () => (await host.ask('overview', { directory: root })).value.shown.mission
const settings = async () => (await host.ask('settings', {})).value
const group = (scope, name) => scope.getByRole('group', { name, exact: true })

test('the editor validates as the user types, and keeps references right', async () => {
  await type(page, '/agent-swarm Draft it')
  await button(dock, 'Edit the plan').click()
  await expectText(tab).toContain('The plan is valid.')
  const one = group(tab, 'one')
  await one.getByRole('button', { expanded: false }).click()
  await one.getByLabel('Needs', { exact: true }).selectOption('two')
  await one.getByLabel('c1 The first').uncheck()
  await expectText(tab.getByRole('alert')).toMatch(/cyclic_needs.*criterion_uncovered/s)
  expect(await button(tab, 'Launch').isDisabled()).toBe(true)
  await expectAccessible(page)

  await button(one, 'Remove Needs two').click()
  await button(tab, 'Remove Criteria 1').click()
  await one.getByLabel('Task id').fill('first')
  await button(tab, 'Add to Members').click()
  await tab.getByLabel('Name', { exact: true }).last().fill('Zed')
  await tab.getByLabel('Tokens').first().fill('900000')
  await button(tab, 'Save').click()
  await expectText(tab).toContain('Revision 2 · Saved')
  expect((await shown()).draft.plan).toEqual({
    ...draft,
    criteria: ['The second'],
    members: [{}, {}, {}, { name: 'Zed' }],
    budget: { tokens: 900_000 },
    tasks: [
      { ...draft.tasks[0], id: 'first', covers: [], needs: [] },
      { ...draft.tasks[1], covers: ['c1'], needs: ['first'] },
    ],
  })
})

test('an edit of an outdated revision is refused, and its text is kept, through a refresh too', async () => {
  const { id, draft: stored } = await shown()
  await tab.getByLabel('Goal').fill('My own words')
  await host.ask('order', {
    mission: id,
    command: { type: 'save', plan: { ...stored.plan, goal: 'Theirs' }, revision: 2 },
  })
  await button(tab, 'Save').click()
  await expectText(tab.getByRole('alert')).toContain('draft_outdated')
  expect((await shown()).goal).toBe('Theirs')
  await page.reload()
  expect(await tab.getByLabel('Goal').inputValue()).toBe('My own words')
  await button(tab, 'Save mine over it').click()
  await expectText(tab).toContain('Revision 4 · Saved')
})

test('the editor counts the checks of muster.yaml', async () => {
  await tab.getByLabel('Edit as JSON').check()
  await tab.getByLabel('The plan as JSON').fill('{"goal": "A", "tasks": [{"id": "a", "objective": "A"}]}')
  await expectText(tab.getByRole('alert')).toContain('check_required')
  writeFiles(root, { 'muster.yaml': 'checks: [make lint]\n' })
  await page.reload()
  await expectText(tab).toMatch(/The plan is valid.*muster.yaml adds these checks: make lint/s)
  writeFiles(root, { 'muster.yaml': null })
  await button(tab, 'Discard my edits').click()
})

test('the plan can be edited as JSON, launched and stopped', async () => {
  await tab.getByLabel('Edit as JSON').check()
  const text = tab.getByLabel('The plan as JSON')
  const json = await text.inputValue()
  await text.fill(json.slice(1))
  await expectText(tab.getByRole('alert')).toContain('not_json')
  await text.fill(json.replace('My own words', 'Launched words'))
  await button(tab, 'Launch').click()
  await expectText(dock).toMatch(/Launched words\s+Running.*Zed.*900,000/s)
  await button(dock, 'Stop').dblclick()
  await button(dock, 'Stop for good?').click()
  await expectText(dock).toContain('Stopped')
})

test('a failed launch is retried from the panel', async () => {
  await type(page, '/agent-swarm Priced')
  await expectText(dock).toMatch(/The mission cannot launch.*price/s)
  const override = { prices: { [defaultModel]: { input: 1, output: 1 } } }
  expect(await host.ask('saveSettings', { override, was: {} })).toEqual({ value: null })
  await button(dock, 'Retry the launch').click()
  await expectText(dock).toMatch(/Priced\s+Running/)
})

test('a signal that has grown old is unconfirmed', async () => {
  const member = dock.getByRole('button', { name: /works on one/ })
  await expectText(member).toMatch(/Thinking|Starting/)
  await page.evaluate(() => {
    const now = Date.now.bind(Date)
    Date.now = () => now() + 60_000
  })
  await expectText(member).toContain('Unconfirmed')
})

test('tasks are replaced and added from a notice', async () => {
  const { id } = await shown()
  const cancel = (task) =>
    host.ask('order', { mission: id, command: { type: 'decide', control: { action: 'cancel', task } } })
  await cancel('one')
  await button(dock, 'Replace').click()
  await expect.poll(() => dock.getByLabel('Objective').inputValue()).toBe('Write two.txt')
  await dock.getByLabel('Objective').fill('Write it alone')
  await button(dock, 'Replace').click()
  await expectText(dock.locator('[data-task="two-2"]')).toContain('Write it alone')

  await cancel('two-2')
  await button(dock, 'Add a task').click()
  await dock.getByLabel('Task id').fill('both')
  await dock.getByLabel('Objective').fill('Write both')
  await button(dock, 'Add to Checks').click()
  await dock.getByLabel('Checks 1', { exact: true }).fill('test -f both.txt')
  await button(dock, 'Add a task').click()
  await expectText(dock.locator('[data-task="both"]')).toContain('Write both')
  expect((await shown()).criteria.map(({ tasks }) => tasks.at(-1))).toEqual(['both', 'both'])
})

test('the keyboard closes and opens the panel, and the tab has the controls meanwhile', async () => {
  await button(dock, 'Details').press('Escape')
  await button(tab, 'Pause').waitFor()
  await page.keyboard.press('Enter')
  await expect
    .poll(() => button(dock, 'Details').evaluate((element) => element === document.activeElement))
    .toBe(true)
  expect(await tab.locator('.heading').count()).toBe(0)
})

test('an earlier mission of the project can be shown', async () => {
  await dock.getByRole('button', { name: /^Launched words/ }).click()
  await expectText(dock.getByRole('heading', { level: 2 })).toBe('Launched words')
})

test("a delegation's receipt is live", async () => {
  await button(tab, 'Delegations').click()
  await expectText(tab).toContain('delegated nothing yet')
  await type(page, 'Ask a specialist')
  const receipt = tab.getByRole('row', { name: /quick/ })
  await expectText(receipt).toContain('Running')
  delegate.resolve(say('There is one.', { usage: { input: 1200, cached: 0, output: 34 } }))
  await expectText(receipt).toMatch(new RegExp(`${defaultModel}.*1,234.*Completed`, 's'))
})

test('the settings card stages, validates, marks and saves overrides', async () => {
  const { override: before } = await settings()
  await openSettings(page, 'Muster')
  const card = page.locator('.settings-card')
  const limit = card.getByLabel('Time limit of a check (minutes)', { exact: true })
  expect(await limit.getAttribute('placeholder')).toBe('15')
  await limit.fill('-1')
  await expectText(card.getByRole('alert')).toContain('checkMinutes')
  expect(await button(card, 'Save').isDisabled()).toBe(true)

  await limit.fill('7')
  const quick = group(card, 'quick')
  await quick.getByRole('button', { expanded: false }).click()
  await button(quick, 'Add to Routes, tried in order').click()
  await quick.getByLabel('Provider', { exact: true }).fill('deepseek-official')
  await quick.getByLabel('Model', { exact: true }).fill('deepseek-v4-pro')
  await expectAccessible(page)
  expect((await settings()).override).toEqual(before)
  await button(card, 'Save').click()
  await expectText(card.getByRole('status')).toBe('Saved')
  const specialists = {
    quick: { routes: [{ id: 'route-1', provider: 'deepseek-official', model: 'deepseek-v4-pro' }] },
  }
  expect((await settings()).override).toEqual({ ...before, checkMinutes: 7, specialists })

  await button(card, 'Reset quick').click()
  await host.ask('saveSettings', { override: { checkMinutes: 9 }, was: (await settings()).override })
  await button(card, 'Save').click()
  await expectText(card.getByRole('alert')).toContain('settings_outdated')
  await button(card, 'Discard my edits').click()
  await expect.poll(() => limit.inputValue()).toBe('9')
})

test("it speaks the host's language", async () => {
  await page.getByRole('dialog').getByText('General', { exact: true }).click()
  await page
    .getByRole('dialog')
    .getByRole('button', { name: /English/ })
    .click()
  await page.getByText('中文', { exact: true }).click()
  await expectText(dock).toMatch(/已停止.*成员/s)
  await page.keyboard.press('Escape')
  await page.getByRole('tab', { name: '行动' }).waitFor()
  expect(app.errors).toEqual([])
})
