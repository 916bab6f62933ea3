// The web panel, in real Chromium on the real host.
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import type { Page } from 'playwright-core'
import type { Overview } from '../visualizations/panel/backend/protocol.ts'
import { hostEnvironment } from '../adapters/dsh/launcher/pinned.ts'
import { launchBrowser, openPage } from '../tools/browser.ts'
import { selectedHost } from '../tools/hosts.ts'
import { makeSample } from '../tools/sample.ts'
import { bash, call, say, startModel, type Script } from '../tools/scripted-model.ts'
import { startWeb, type WebHost } from '../tools/web-host.ts'
import { shapes } from './graphs.ts'
import { atMost, inScratch, repeat, spread, type Row } from './measure.ts'

const changes = 40
const diffLines = 20_000

const planOf = (goal: string, needs: readonly (readonly number[])[]) => ({
  goal,
  checks: ['test -f package.json'],
  budget: { tokens: 1_000_000 },
  tasks: needs.map((list, task) => ({
    id: `t${task}`,
    objective: `Task ${task}`,
    needs: list.map((need) => `t${need}`),
  })),
})

const plans = [
  planOf('Long-diff', [[]]),
  planOf('Few-tasks', shapes.random(10)),
  planOf('Many-tasks', shapes.random(500)),
]

/** Only the first mission's members ever answer, so the others stay in mid-run. */
const script: Script = ({ role, step, lastMessage, assignment }) => {
  if (role === 'primary') {
    const plan = plans.find(({ goal }) => lastMessage.includes(goal))
    return lastMessage.includes('swarm_launch') ? call('swarm_launch', plan) : say('Done.')
  }
  if (!assignment.includes('Long-diff')) return say('Later.', { delayMs: 600_000 })
  if (role === 'review') return call('swarm_verify', { verdict: 'accept', reason: 'Read.' })
  return step === 0
    ? bash(`seq -f 'const line%g = "of a long file"' ${diffLines} > long.js`)
    : call('swarm_submit', { summary: 'Done.' })
}

const p95 = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * 0.95) - 1]!

/** From the start of `act` until the frame is painted in which `selector` holds `text`. */
async function untilShown(
  page: Page,
  selector: string,
  text: string,
  act: () => Promise<unknown>,
): Promise<number> {
  const watch = await page.evaluateHandle(
    ([where, what]) => ({
      painted: new Promise<number>((resolve) => {
        const observer = new MutationObserver(() => {
          if (!document.querySelector(where!)?.textContent.includes(what!)) return
          observer.disconnect()
          requestAnimationFrame(() => setTimeout(() => resolve(Date.now())))
        })
        observer.observe(document.body, { subtree: true, childList: true, characterData: true })
        setTimeout(() => resolve(Infinity), 20_000)
      }),
    }),
    [selector, text],
  )
  const start = Date.now()
  await act()
  return (await watch.evaluate(({ painted }) => painted)) - start
}

/** The time of each of 90 frames, each of which scrolls by 60 pixels and turns at an end. */
const scrollFrames = (page: Page, selector: string): Promise<number[]> =>
  page.locator(selector).evaluate(async (element) => {
    const frame = () => new Promise<number>(requestAnimationFrame)
    const times = []
    let [last, by] = [await frame(), 60]
    while (times.length < 90) {
      const { scrollTop } = element
      element.scrollBy(by, by)
      if (element.scrollTop === scrollTop) by = -by
      const now = await frame()
      times.push(now - last)
      last = now
    }
    return times
  })

async function measure(host: WebHost, page: Page, directory: string, conversation: string): Promise<Row[]> {
  const click = (name: string) => () =>
    page.getByRole('button', { name, exact: true }).first().dispatchEvent('click')
  async function start(goal: string, until: string) {
    await host.command(conversation, `/agent-swarm ${goal}`)
    await page.locator('.dock', { hasText: new RegExp(`^MusterDetails.*?${goal}${until}`, 's') }).waitFor()
    const { id } = (await host.ask<{ value: Overview }>('overview', { directory })).value.shown!.mission
    return (control: object) => host.ask('order', { mission: id, command: { type: 'decide', control } })
  }
  const each = (name: string, times: number[], target: number, what: string) =>
    atMost(name, p95(times), target, 'ms', `${times.length} ${what}; ms: ${spread(times)}`)

  await page.getByRole('button', { name: 'Missions' }).click()
  await start('Long-diff', 'Completed')
  const diffOpens = await untilShown(page, '.lines', 'line1 ', click('Review the changes'))
  const diffFrames = await scrollFrames(page, '.lines')
  await page.getByRole('tab', { name: 'Chat' }).click()

  const raises = (decide: (control: object) => Promise<unknown>) =>
    repeat(changes, (round) => {
      const tokens = 1_000_001 + round
      return untilShown(page, '.usage + p', tokens.toLocaleString('en'), () =>
        decide({ action: 'raise_budget', changes: { tokens } }),
      )
    })
  let decide = await start('Few-tasks', 'Running(.*Thinking){3}')
  const few = await raises(decide)
  await decide({ action: 'stop' })

  decide = await start('Many-tasks', 'Running(.*Thinking){3}')
  const graphOpens = await untilShown(page, '.node[aria-pressed="true"]', 'Working', () =>
    page.locator('.dock [data-task]').first().dispatchEvent('click'),
  )
  await page.locator('.chart svg').waitFor()
  const many = await raises(decide)
  const graphFrames = await scrollFrames(page, '.graph')

  return [
    each(
      'Panel: a change shows, p95',
      few,
      100,
      'raises of the budget, from sending the command to paint, among 10 tasks',
    ),
    each(
      'Panel: a change shows among 500 tasks, p95',
      many,
      100,
      'of the same, with the graph and the side panel open',
    ),
    atMost(
      'Panel: a graph of 500 tasks opens',
      graphOpens,
      1500,
      'ms',
      'From the click to paint, layout included',
    ),
    each('Panel: a frame while that graph scrolls, p95', graphFrames, 34, 'frames'),
    atMost(
      'Panel: a diff of 20,000 lines opens',
      diffOpens,
      1500,
      'ms',
      "From the click to paint, loading the tab's code included",
    ),
    each('Panel: a frame while that diff scrolls, p95', diffFrames, 34, 'frames'),
  ]
}

export const panelRows = (): Promise<Row[]> =>
  inScratch(async (directory) => {
    const project = join(directory, 'project')
    mkdirSync(project)
    makeSample(project)
    const model = await startModel(script)
    const homes = { DSH_HOME: join(directory, 'dsh'), MUSTER_HOME: join(directory, 'muster') }
    const host = await startWeb({
      ...hostEnvironment(),
      ...model.env,
      ...homes,
      MUSTER_DSH: await selectedHost(),
    })
    try {
      const conversation = await host.converseInPage(project)
      const browser = await launchBrowser()
      const page = await openPage(browser, host.url, { viewport: { width: 1920, height: 1080 } })
      return await measure(host, page, project, conversation).finally(() => browser.close())
    } finally {
      await host.stop('SIGKILL')
      await model.close()
    }
  })
