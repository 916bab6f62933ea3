// A remote worker, put together inside its own DSH host.
import { availableParallelism, hostname } from 'node:os'
import { faultsIn, faultText, Refusal } from '../support/refusal.ts'
import { musterHome } from '../app/home.ts'
import type { Hosted } from '../app/hosted.ts'
import { explainMissingSdk, release } from '../app/remote.ts'
import { claimFolder, WorkerHome } from './home.ts'

export interface WorkerOptions {
  queue?: string | undefined
  concurrency: number
  name?: string | undefined
}

/** Takes jobs until `drain` aborts, and finishes those that it has. */
export async function runWorker(
  hosted: Hosted,
  options: WorkerOptions,
  drain: AbortSignal,
  say: (text: string) => void,
): Promise<void> {
  const { host } = hosted
  const { remote, allowUnconfined, parallelChecks = availableParallelism() } = hosted.config().settings
  const { joinQueue } = await import('../adapters/temporal/worker.ts').catch(explainMissingSdk)
  const unconfined = allowUnconfined ? undefined : await host.shell.confinementFault()
  if (unconfined) throw new Refusal([unconfined])

  const { folder, number, lock } = await claimFolder(musterHome())
  const checks = Math.min(options.concurrency, parallelChecks)
  const spec = {
    name: options.name ?? (number === 1 ? hostname() : `${hostname()}-${number}`),
    release,
    queue: options.queue ?? remote?.queue ?? 'default',
    profile: remote?.profile,
    attempts: options.concurrency,
    checks,
  }
  const queue = await joinQueue(spec, say)
  // Members and checks inherit this environment, and must not get the server's credentials.
  for (const name of Object.keys(process.env)) if (name.startsWith('TEMPORAL_')) delete process.env[name]

  // These faults stop nothing, because a mission whose specialists name their routes needs no default one.
  const faults = await host.agents
    .defaultRoute(null)
    .then((route) => host.agents.checkRoutes([route]))
    .catch(faultsIn)
  for (const fault of faults) say(faultText(fault))

  const home = new WorkerHome(folder, host, checks, say)
  await home.clear()
  try {
    await queue.serve(home, drain)
  } catch (error) {
    if (error !== drain.reason) throw error
  } finally {
    await home.clear().finally(() => lock.release())
  }
}
