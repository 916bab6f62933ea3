// Chromium on DSH's page, for the tests and the benchmark.
import { chromium as driver, type Browser, type BrowserContextOptions, type Page } from 'playwright-core'
import { chromium } from './programs.ts'

export const launchBrowser = (): Promise<Browser> => driver.launch({ executablePath: chromium() })

/** A new user's window. */
export async function openPage(
  browser: Browser,
  url: string,
  options: BrowserContextOptions = {},
): Promise<Page> {
  const context = await browser.newContext({
    locale: 'en-US',
    viewport: { width: 1280, height: 860 },
    ...options,
  })
  context.setDefaultTimeout(60_000)
  const page = await context.newPage()
  await page.addLocatorHandler(
    page.getByRole('dialog').getByRole('button', { name: /^(Continue|继续)$/ }),
    (button) => button.click(),
  )
  await page.goto(url)
  return page
}
