// The host's side of `muster resume` for a delegation or a strategy.
import { setTimeout as sleep } from 'node:timers/promises'
import type { CliLink } from '../../adapters/dsh/index.ts'
import type { Hosted } from '../../app/hosted.ts'
import type { GlobalOptions } from '../output.ts'
import { showRun, storedRun } from '../runs.ts'

const followMs = 200

export async function resumeRun(
  { missions, runs }: Hosted,
  link: CliLink,
  request: GlobalOptions & { id: string },
) {
  const { id } = request
  const interrupted = new AbortController()
  link.onInterrupt(() => interrupted.abort())
  let view = storedRun(missions.store, id)
  if (view.resumable || view.state === 'running')
    view = await runs.command(id, { action: 'resume' }, interrupted.signal)
  // If another host drives the run, this one waits for it to finish.
  while (view.state === 'running' && missions.store.isLeased(id) && !interrupted.signal.aborted) {
    await sleep(followMs)
    view = runs.view(id)
  }
  await missions.rested(id)
  showRun(missions.store, id, request)
  return Number(view.state !== 'completed')
}
