// The host's side of a command that has checks to run, such as `apply` onto files that have changed.
import { order } from '../../actors/mission/commands.ts'
import type { CliLink } from '../../adapters/dsh/index.ts'
import type { Hosted } from '../../app/hosted.ts'
import { FeedPrinter } from '../feed-printer.ts'
import { say } from '../output.ts'
import { showOutcome } from '../status.ts'
import type { HostRequest } from './request.ts'

export async function orderInHost(
  { missions }: Hosted,
  link: CliLink,
  request: Extract<HostRequest, { type: 'order' }>,
): Promise<number> {
  const { id, command } = request
  link.onInterrupt(() => void missions.close())
  say('No check has seen these very files, so they are checked first.')
  const outcome = await new FeedPrinter(missions, id, Date.now()).whileWaiting(order(missions, id, command))
  await missions.close()
  showOutcome(missions.store, id, outcome, request)
  return 0
}
