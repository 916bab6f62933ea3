import type { CliLink } from '../../adapters/dsh/index.ts'
import type { Hosted } from '../../app/hosted.ts'
import { runWorker, type WorkerOptions } from '../../worker/main.ts'
import { say } from '../output.ts'

export async function workInHost(hosted: Hosted, link: CliLink, options: WorkerOptions): Promise<number> {
  const drain = new AbortController()
  link.onInterrupt(() => {
    say('Taking no more work, and finishing what is under way. Interrupt again to end at once.')
    drain.abort()
  })
  await runWorker(hosted, options, drain.signal, say)
  return 0
}
