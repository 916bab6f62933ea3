import { messageOf } from '../../support/refusal.ts'
import { excerpt } from '../../support/text.ts'
import type { Driver } from '../runtime/driver.ts'
import { warningOf } from '../runtime/facts.ts'
import { openNotices } from '../runtime/open-notices.ts'
import { missionView } from '../view/mission.ts'
import type { Services } from './services.ts'

/** Runs the user's `notify` command if the mission has ended, or needs a decision that it has not run for yet. */
export async function runNotify(driver: Driver, services: Services): Promise<void> {
  const { state, ledger } = driver
  const command = services.config(state.row.owner).settings.notify ?? ledger.missionSpec.settings.notify
  if (command === undefined) return
  const isNew = openNotices(state).some(({ id, kind }) => kind !== 'warning' && id >= ledger.notified)
  if (!isNew && state.missionState !== 'stopped') return
  const notices = ledger.notices.length
  await services
    .runHook(command, state.row.root, JSON.stringify(missionView(state)))
    .catch((error: unknown) => {
      const fault = {
        code: 'notify_failed',
        what: 'Your notify command failed.',
        next: `Correct it in your config. ${excerpt(messageOf(error), 600)}`,
      }
      if (!ledger.warned.has(fault.what)) driver.record(warningOf(fault))
    })
  driver.record({ type: 'notified', notices })
}
