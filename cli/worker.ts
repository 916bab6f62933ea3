import * as z from 'zod'
import type { App } from '../adapters/dsh/index.ts'
import type { Hosted } from '../app/hosted.ts'
import type { WorkerOptions } from '../worker/main.ts'
import { name } from '../schemas/fields.ts'
import { limits } from '../schemas/limits.ts'
import { validate } from '../schemas/validate.ts'
import { say } from './output.ts'
import { inHost, type HostOptions } from './run.ts'

const optionsSchema = z.object({
  queue: name.optional(),
  name: name.optional(),
  concurrency: z.coerce.number().int().min(1).max(limits.members),
})

export function workerCommand(options: HostOptions): Promise<void> {
  return inHost({ type: 'worker', ...validate(optionsSchema, options) }, options)
}

/** The host's side of the command. */
export async function workInHost(hosted: Hosted, app: App, options: WorkerOptions): Promise<number> {
  const drain = new AbortController()
  app.onInterrupt(() => {
    say('Taking no more work, and finishing what is under way. Interrupt again to end at once.')
    drain.abort()
  })
  const { runWorker } = await import('../worker/main.ts')
  await runWorker(hosted, options, drain.signal, say)
  return 0
}
