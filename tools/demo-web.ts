// ./dev demo --web: the sample mission in DSH's web app.
import { spawn } from 'node:child_process'
import { samplePlan } from './sample.ts'
import { startWeb, type WebEnvironment } from './web-host.ts'

/** The single-file host cannot do this itself. Where nothing can, the printed address will do. */
function openInBrowser(url: string): void {
  const opener = process.platform === 'darwin' ? 'open' : 'xdg-open'
  spawn(opener, [url], { stdio: 'ignore', detached: true })
    .on('error', () => undefined)
    .unref()
}

/** Resolves when the user ends the host. */
export async function demoWeb(project: string, env: WebEnvironment): Promise<void> {
  const host = await startWeb(env)
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.once(signal, () => void host.stop())
  await host.command(await host.converseInPage(project), `/agent-swarm ${samplePlan.goal}`)
  console.log(`\nThe mission runs at ${host.url}\nPress Ctrl-C to end the demo.`)
  openInBrowser(host.url)
  await host.ended
}
