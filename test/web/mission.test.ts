// One mission in the real web app, from the command to Undo. Each test goes on where the last one ended.
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { WebSocket } from 'ws'
import { bash, call } from '../../tools/scripted-model.ts'
import { startWeb } from '../../tools/web-host.ts'
import { defaultModel } from '../support/host.ts'
import { accept, cli, hang, launch, reject, steps, submit, task } from '../support/project.ts'
import { git } from '../support/repository.ts'
import { button, dockOf, expectAccessible, markup, expectText, type, webApp } from './app.ts'

const plan = {
  goal: `Greet ${markup}`,
  criteria: ['It greets'],
  tasks: [
    task('greet', { covers: ['c1'], checks: ['cat greet.txt && sh test/greet.test.sh'] }),
    task('ask', { needs: ['greet'] }),
  ],
}
const terminalPlan = { goal: 'From a terminal', tasks: [task('far')] }
let hanging = true

const app = await webApp(
  (request) => {
    const { role, task: id, round, lastMessage } = request
    if (role === 'primary' && lastMessage.includes('swarm_launch'))
      return call('swarm_launch', lastMessage.includes(terminalPlan.goal) ? terminalPlan : plan)
    if (role === 'review' && id === 'greet')
      return round === 1
        ? reject(`Not yet ${markup}`)
        : steps(request, bash('cat greet.txt'), accept({ claims: ['It says hello'] }))
    if (role === 'work' && id === 'greet') {
      const edit = `echo 'hello ${round} ${markup}' > greet.txt; echo 'grep -q hello greet.txt' > test/greet.test.sh`
      return steps(request, bash(edit), submit(`Greets ${markup}`))
    }
    if (role === 'work' && id === 'ask' && !request.raw.includes('Use the blue one'))
      return hanging
        ? hang(request)
        : call('swarm_message', { kind: 'escalate', text: `Which one? ${markup}` })
    return undefined
  },
  { 'greet.txt': 'old\n', 'test/greet.test.sh': 'test -f greet.txt\n' },
)
const { page, dock, tab, root, model } = app
const row = (id) => dock.locator(`[data-task="${id}"]`)
const node = (id) => tab.locator(`[data-task="${id}"]`)
const read = (name) => readFileSync(join(root, name), 'utf8')
const asked = []
page.on('request', (each) => asked.push(new URL(each.url()).pathname))

test('/agent-swarm opens the panel, which follows the work', async () => {
  await type(page, '/agent-swarm Greet')
  await expectText(row('greet')).toMatch(/Accepted.*by Ada · reviewer Bo · rework 1 of 2/s)
  await expectText(row('ask')).toContain('Working')
  await expectText(dock.getByRole('button', { name: /works on ask/ })).toMatch(
    new RegExp(`${defaultModel}.*(Thinking|Starting)`, 's'),
  )
  await expectText(dock.getByRole('region', { name: 'Activity' })).toContain(`Bo rejects · Not yet ${markup}`)
  const { usage, primaryUsage } = (await app.host.ask('overview', { directory: root })).value.shown.mission
  for (const [name, { input, cached, output }] of Object.entries({ Team: usage, Planner: primaryUsage })) {
    expect(output).toBeGreaterThan(0)
    const cells = () => dock.getByRole('row', { name }).getByRole('cell').allInnerTexts()
    await expect
      .poll(async () => (await cells()).slice(0, 3))
      .toEqual([input, cached, output].map((figure) => figure.toLocaleString('en')))
  }
  expect(asked).not.toContain('/muster/views')
})

test('the panel lies beside the page, and covers none of it', async () => {
  const right = await page
    .locator('[data-shell-overlay]')
    .evaluate((all) => all.getBoundingClientRect().right)
  expect(await dock.boundingBox()).toMatchObject({ x: right, width: page.viewportSize().width - right })
})

test('a busy stage pulses, unless the user wants less motion', async () => {
  const animations = () => dock.evaluate((element) => element.getAnimations({ subtree: true }).length)
  expect(await animations()).toBeGreaterThan(0)
  await page.emulateMedia({ reducedMotion: 'reduce' })
  await expect.poll(animations).toBe(0)
})

test("a member's conversation opens, and the panel is read-only there", async () => {
  await expect.poll(() => model.requests.at(-1).task).toBe('ask')
  await dock.getByRole('button', { name: /works on ask/ }).click()
  await expectText(dock).toMatch(/Read-only.*Greet/s)
  await expectText(page.locator('[data-slot="conversation.session.header"]')).toContain('ask')
  expect(await button(dock, 'Pause').count()).toBe(0)
  await button(dock, 'Go back').click()
  await button(dock, 'Pause').waitFor()
})

test('the Mission tab shows evidence, the statechart and the past, and asks no model', async () => {
  const before = model.requests.length
  await row('greet').click()
  const evidence = tab.getByRole('region', { name: 'Evidence' })
  await expectText(evidence).toMatch(
    /Submission 2 .*Test edited.*Fails on the old code.*It says hello.*Submission 1 .*Not yet/s,
  )
  await evidence.locator('summary').first().click()
  await expectText(evidence.locator('pre').first()).toContain(`hello 2 ${markup}`)
  const litState = () => tab.locator('.chart [aria-current]').getAttribute('data-id')
  await expect.poll(litState).toBe('accepted')
  await expectAccessible(page)

  const slider = tab.getByRole('slider', { name: 'History' })
  await slider.press('Home')
  await expectText(node('ask')).toContain('Waiting')
  await expect.poll(litState).toBe('ready')
  await slider.press('ArrowRight')
  await expectText(node('greet')).toContain('Working')
  await expectText(evidence).toContain('Nothing is submitted yet.')
  await button(tab, 'Back to now').click()
  await expectText(node('greet')).toContain('Accepted')
  expect(model.requests.length).toBe(before)
})

test('the end of the history is the present', async () => {
  const { shown } = (await app.host.ask('overview', { directory: root })).value
  const { mission } = (await app.host.ask('moment', { mission: shown.mission.id, step: shown.steps })).value
  expect([mission.state, mission.tasks, mission.criteria]).toEqual([
    'running',
    shown.mission.tasks,
    shown.mission.criteria,
  ])
})

test('five tabs follow a pause, a restart of the host, and a change by another process', async () => {
  await page.getByRole('tab', { name: 'Chat' }).click()
  const pages = [page]
  while (pages.length < 5) pages.push(await page.context().newPage())
  for (const each of pages.slice(1)) {
    await each.setViewportSize({ width: 400, height: 300 }) // Cheap to paint.
    await each.goto(app.host.url)
  }
  const everywhere = (text) => Promise.all(pages.map((each) => expectText(dockOf(each)).toMatch(text)))
  await everywhere(/Running/)
  await button(dock, 'Pause').press('Enter')
  await everywhere(/Paused\s+1 of 2 accepted/)

  // The single-file host dates its page's code anew at each start, and its hot reload then empties the page.
  await page.context().route('**/plugins/events', (route) => route.fulfill({ status: 204 }))
  await app.host.stop('SIGKILL')
  await everywhere(/not connected.*Paused/s)
  app.host = await startWeb(app.env, { port: app.host.port })
  await everywhere(/^(?!.*not connected).*Paused/s)
  await Promise.all(pages.slice(1).map((each) => each.close()))

  const change = ['decide', 'add_member', '--changes', '{"name":"Zed"}']
  expect((await launch([cli, ...change], { cwd: root, env: app.env }).ended).code).toBe(0)
  await expectText(dock).toContain('Zed')
  await page.reload()
  await expectText(dock).toMatch(/Paused.*Zed/s)
})

test("a member's conversation still opens after the restart", async () => {
  await dock.getByRole('button', { name: /^Bo/ }).click()
  await expectText(dock).toContain('Read-only')
  await button(dock, 'Go back').click()
  await button(dock, 'Resume').waitFor()
})

test('a question comes first, is counted, and is answered in place', async () => {
  hanging = false
  await button(dock, 'Resume').click()
  const attention = dock.getByRole('region', { name: 'Attention' })
  await expectText(attention).toMatch(
    /A member has a question.*Which one\? <img.*You or the planner must decide/s,
  )
  await button(page, 'Missions 1 to decide').waitFor()
  await button(attention, 'Answer').click()
  await button(attention, 'Answer').click()
  await expectText(attention).toContain('missing_field')
  await expectAccessible(page)
  await attention.getByLabel('Your answer').fill('Use the blue one')
  await button(attention, 'Answer').click()
  await expectText(attention).toContain('The result is verified')
  await button(page, 'Missions').waitFor()
})

test('the chat says that the mission is complete, and no model was asked to', async () => {
  await page.getByRole('tab', { name: 'Chat' }).click()
  await page
    .getByText(/is complete\. Take its result/)
    .filter({ visible: true })
    .first()
    .waitFor()
  expect(model.requests.filter(({ raw }) => raw.includes('It is complete'))).toEqual([])
})

test('a conflict shows before Apply; then Apply, Undo and Apply to a branch', async () => {
  writeFileSync(join(root, 'greet.txt'), 'mine\n')
  await button(dock, 'Review the changes').click()
  await tab.getByRole('button', { name: 'greet.txt Conflict' }).click()
  await expectText(tab.getByRole('group', { name: 'Diff of greet.txt' })).toMatch(/-old.*\+hello 2 <img/s)
  expect(await button(tab, 'Apply').isDisabled()).toBe(true)
  await expectAccessible(page)

  writeFileSync(join(root, 'greet.txt'), 'old\n')
  await button(tab, 'Check again').click()
  await button(tab, 'Apply').click()
  await expectText(tab).toContain('Applied to your files')
  expect(await button(tab, 'Apply').isDisabled()).toBe(true)
  expect([read('greet.txt'), existsSync(join(root, 'ask.txt'))]).toEqual([`hello 2 ${markup}\n`, true])

  await button(tab, 'Undo').click()
  await expectText(tab).toContain('Undone')
  await expect.poll(() => button(tab, 'Apply').isEnabled()).toBe(true)
  expect(git(root, 'status', '--porcelain')).toBe('')

  await button(tab, 'Apply to a branch').click()
  await tab.getByLabel('Branch name').fill('greeting')
  await button(tab, 'Create the branch').click()
  await expectText(tab).toContain('Saved on the branch greeting')
  expect(git(root, 'show', 'greeting:greet.txt')).toContain('hello 2')
})

test('text stayed text, and nothing threw', async () => {
  await expectText(dock.getByRole('heading', { level: 2 })).toBe(plan.goal)
  expect(await page.locator('.muster img, .muster b').count()).toBe(0)
  expect([await page.evaluate(() => window.ran), app.errors]).toEqual([undefined, []])
})

test('a fault in the panel leaves the page standing', async () => {
  await page.route('**/muster/overview', async (route) => {
    const json = await (await route.fetch()).json()
    json.result.value.value.shown = { mission: { tasks: null } }
    await route.fulfill({ json })
  })
  await page.reload()
  await expectText(page.locator('[data-shell-overlay]')).toContain('Muster could not show this')
  await page.getByRole('tab', { name: 'Chat' }).click()
  await page.unrouteAll({ behavior: 'wait' })
  await button(page, 'Retry').click()
  await expectText(dock).toContain('Completed')
})

test('a mission from a terminal is shown, with no way into conversations that the host lacks', async () => {
  const run = launch([cli, 'run', terminalPlan.goal], { cwd: root, env: app.env })
  expect(await run.ended).toMatchObject({ code: 0 })
  await page.reload()
  await dock.getByRole('button', { name: /^Ada/ }).click({ trial: true })
  await dock.getByRole('button', { name: /^From a terminal/ }).click()
  await expectText(row('far')).toMatch(/Accepted.*by Ada · reviewer Bo/s)
  const members = dock.getByRole('region', { name: 'Members' })
  expect(await members.getByRole('button', { name: /^(Ada|Bo)/, disabled: true }).count()).toBe(2)
  expect(await dock.getByRole('button', { name: /conversation/ }).count()).toBe(0)
})

async function statusOf(path, headers, body) {
  const sent = request(`${app.host.origin}/muster/${path}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
  })
  const call = { type: 'client-request', rpcId: 'r', method: path, payload: {} }
  const [response] = await once(sent.end(body ?? JSON.stringify(call)), 'response')
  return response.resume().statusCode
}

async function connect(ticket, headers = app.host.login) {
  const query = ticket ? `?ticket=${ticket}` : ''
  const socket = new WebSocket(`ws://127.0.0.1:${app.host.port}/muster-changes${query}`, { headers })
  return once(socket, 'open').then(
    () => (socket.close(), 'open'),
    ({ message }) => message,
  )
}
const refused = (status) => `Unexpected server response: ${status}`
const questions = ['ticket', 'overview', 'order', 'views', 'saveSettings']

test.each(questions)('%s refuses a foreign Origin or Host', async (question) => {
  const { origin, login } = app.host
  const headers = [{ origin }, { origin: 'http://other.test' }, { host: 'other.test' }]
  const statuses = headers.map((each) => statusOf(question, { ...login, ...each }))
  expect(await Promise.all(statuses)).toEqual([200, 403, 403])
})

test('the channel takes only JSON', async () => {
  const { login } = app.host
  expect(await statusOf('ticket', { ...login, 'content-type': 'text/plain' })).toBe(415)
  expect(await statusOf('ticket', login, '{')).toBe(400)
})

test('the socket admits a ticket once, and nobody without one or from a foreign Origin', async () => {
  const ticket = await app.host.ask('ticket', {})
  expect([
    await connect(),
    await connect('none'),
    await connect(ticket, { ...app.host.login, origin: 'http://other.test' }),
    await connect(ticket),
    await connect(ticket),
  ]).toEqual([refused(403), refused(403), refused(403), 'open', refused(403)])
})

test('a request without the login is refused, if the host has one', async () => {
  const hasLogin = app.host.url.includes('token=')
  for (const headers of [{}, { cookie: `${app.host.login.cookie}x` }]) {
    const statuses = await Promise.all(questions.map((question) => statusOf(question, headers)))
    expect(statuses).toEqual(questions.map(() => (hasLogin ? 401 : 200)))
    expect(await connect(await app.host.ask('ticket', {}), headers)).toBe(hasLogin ? refused(401) : 'open')
  }
})

test('a wrong question gets a refusal that names the cause', async () => {
  const codeOf = async (question, input) => (await app.host.ask(question, input)).faults[0].code
  expect(await codeOf('constructor', {})).toBe('unknown_question')
  expect(await codeOf('changes', { mission: 'm-none' })).toBe('unknown_mission')
  expect(await codeOf('changes', {})).toBe('missing_field')
})
