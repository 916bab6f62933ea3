// ./dev demo --web: the sample mission in DSH's web app.
import { samplePlan } from './sample.ts'
import { startWeb, type WebEnvironment } from './web-host.ts'

/** Resolves when the user ends the host. */
export async function demoWeb(project: string, env: WebEnvironment): Promise<void> {
  const host = await startWeb(env, { openBrowser: true })
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.once(signal, () => void host.stop())
  await host.command(await host.converseInPage(project), `/agent-swarm ${samplePlan.goal}`)
  console.log(`\nThe mission runs at ${host.url}\nPress Ctrl-C to end the demo.`)
  await host.ended
}
