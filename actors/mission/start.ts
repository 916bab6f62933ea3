import { Refusal } from '../../support/refusal.ts'
import { newMissionId, type Missions } from '../runtime/missions.ts'
import { goalOf } from '../runtime/summary.ts'
import { order } from './commands.ts'
import { saveDraft } from './drafts.ts'
import { checkedPlan, launchMission } from './launch.ts'
import type { Services } from './services.ts'

interface MissionRequest {
  root: string
  owner: string | null
  /** The plan as it was written, which is the form in which a draft is kept. */
  plan: Record<string, unknown>
  /** No planner wrote it, so it neither replaces the conversation's draft nor is worth keeping as one. */
  direct?: boolean
  /** It is a draft that only the user may launch. */
  held?: boolean
}

/**
 * Launches a plan, or saves it when it is a draft, and returns the mission's id. It takes the place of the
 * conversation's latest draft only if that is for the same goal, and the user has not edited it.
 */
export async function startMission(
  missions: Missions,
  services: Services,
  { root, owner, plan, direct = false, held = false }: MissionRequest,
) {
  const { draft, ...written } = plan
  const checked = draft === true ? undefined : await checkedPlan(services, root, plan)
  const keepsDraft = owner !== null && !direct
  const [latest] = !keepsDraft ? [] : missions.store.missions({ kind: 'mission', owner, limit: 1 })
  const earlier = latest?.state === 'draft' && latest.root === root ? missions.stateOf(latest.id) : undefined
  if (latest && earlier && !earlier.ledger.draft?.edited && goalOf(earlier) === plan.goal) {
    await order(missions, latest.id, { type: 'save', plan: written, by: 'primary', held })
    if (checked)
      await order(missions, latest.id, { type: 'decide', control: { action: 'launch' }, by: 'primary' })
    return latest.id
  }
  const id = newMissionId()
  await missions.create({ id, kind: 'mission', root, owner }, async (driver) => {
    if (!checked) return saveDraft(driver, services, { plan: written, by: 'primary', held })
    return launchMission(driver, checked, services).catch((error: unknown) => {
      // The plan is sound and cost tokens, so it is kept for a retry once the cause is gone.
      if (error instanceof Refusal && keepsDraft)
        driver.record({ type: 'draft', plan: written, faults: [...error.faults] })
      throw error
    })
  })
  return id
}
