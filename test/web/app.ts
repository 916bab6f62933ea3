// One real host, one project and one browser, shared by the tests of a file.
import axe from 'axe-core'
import { afterAll, expect } from 'vitest'
import { launchBrowser, openPage } from '../../tools/browser.ts'
import { startModel } from '../../tools/scripted-model.ts'
import { startWeb } from '../../tools/web-host.ts'
import { hostEnv } from '../support/host.ts'
import { diligent } from '../support/project.ts'
import { makeRepository } from '../support/repository.ts'

/** Markup that would show, and run, if it were ever taken for anything but text. */
export const markup = '<img src=x onerror="window.ran=1"><b>bold</b>'

export async function webApp(script, files = { 'README.md': '# Sample\n' }) {
  const model = await startModel(async (request) => (await script(request)) ?? diligent(request))
  const env = hostEnv(model)
  const root = makeRepository(files)
  const [host, browser] = await Promise.all([startWeb(env), launchBrowser()])
  const app = { model, env, root, host, errors: [], conversation: await host.converseInPage(root) }
  afterAll(async () => {
    await Promise.all([browser.close(), app.host.stop('SIGKILL')])
    await model.close()
  })
  const page = await openPage(browser, host.url, { viewport: { width: 1920, height: 1080 } })
  page.on('pageerror', (error) => app.errors.push(error.message))
  return Object.assign(app, { page, dock: dockOf(page), tab: page.locator('.mission-tab') })
}

export const dockOf = (page) => page.getByRole('complementary', { name: 'Muster' })
export const button = (scope, name) => scope.getByRole('button', { name, exact: true })
export const expectText = (locator) => expect.poll(() => locator.innerText())

export async function type(page, line) {
  await page.getByRole('button', { name: /^Missions/ }).click({ trial: true })
  await page.locator('[data-slot="conversation.composer.bar"]').getByRole('textbox').fill(line)
  await page.keyboard.press('Enter')
}

/** From 0.2 the settings lie in a menu. */
export async function openSettings(page, section) {
  await page.locator('[data-slot="sidebar.settings"]').getByRole('button').first().click()
  const [dialog, item] = [page.getByRole('dialog'), page.getByRole('menuitem', { name: 'Settings' })]
  await dialog.or(item).waitFor()
  if (await item.isVisible()) await item.click()
  await dialog.getByText(section, { exact: true }).click()
}

/** axe cannot judge the contrast of text under the host's clear layers, and takes the panel for clipped by its frame. */
const inPlainSight = `
  [data-shell-overlay], [data-slot='rightbar'] * { visibility: hidden }
  .muster { visibility: visible }
  div:has(> [data-shell-overlay]) { overflow: visible }`

/** In both themes. Only Muster's own parts are judged. */
export async function expectAccessible(page) {
  if (await page.evaluate(() => !window.axe)) await page.evaluate(axe.source)
  const style = await page.addStyleTag({ content: inPlainSight })
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme })
    await page.waitForFunction(
      (dark) => document.body.hasAttribute('data-ds-dark-theme') === dark,
      colorScheme === 'dark',
    )
    const { violations, passes } = await page.evaluate(async () => {
      const transitions = document.getAnimations().filter((each) => each instanceof CSSTransition)
      transitions.forEach((each) => each.finish())
      return window.axe.run('.muster', { resultTypes: ['violations'] })
    })
    expect(passes.map(({ id }) => id)).toContain('color-contrast')
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical')
    expect(
      serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme} ${id}: ${html}`)),
    ).toEqual([])
  }
  await style.evaluate((element) => element.remove())
}
