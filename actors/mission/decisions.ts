import * as z from 'zod'
import type { Action, Control } from '../../schemas/control.ts'
import { refusal } from '../../support/refusal.ts'
import type { Driver } from '../runtime/driver.ts'
import * as mission from './mission-decisions.ts'
import { DecisionContext } from './decision-context.ts'
import { amendDraft } from './drafts.ts'
import { revise, steer } from './follow-ups.ts'
import type { Services } from './services.ts'
import { sync } from './sync.ts'
import * as task from './task-decisions.ts'

type Decide = (context: DecisionContext) => string | Promise<string>

/** Changes that an action would ignore are refused, so that nobody believes that they were made. */
const unchanging =
  (decide: Decide): Decide =>
  (context) => {
    context.changes(z.strictObject({}))
    return decide(context)
  }

const either =
  (forTask: Decide, forMission: Decide): Decide =>
  (context) =>
    (context.subject ? forTask : forMission)(context)

const notForTask: Decide = ({ control }) => {
  throw refusal(
    'decision_refused',
    `${control.action} is about the whole mission.`,
    'Leave task out, or cancel that task.',
  )
}

const decisions: Record<Action, Decide> = {
  pause: unchanging(either(notForTask, mission.pause)),
  resume: unchanging(either(task.retryTask, mission.resume)),
  stop: unchanging(either(notForTask, mission.stop)),
  launch: unchanging(mission.launchDraft),
  retry: unchanging(either(task.retryTask, mission.retryMission)),
  answer: unchanging(task.answer),
  uphold: unchanging(task.uphold),
  cancel: unchanging(task.cancel),
  raise_rework: task.raiseRework,
  raise_budget: mission.raiseBudget,
  add: mission.add,
  amend: either(task.amendTask, mission.amendMission),
  replace: task.replace,
  reassign: task.reassign,
  add_member: mission.addMember,
  steer: unchanging(steer),
  revise: unchanging(revise),
  sync: unchanging(either(notForTask, sync)),
}

export const decide = async (
  driver: Driver,
  services: Services,
  control: Control,
  by: string,
): Promise<string> =>
  control.action === 'amend' && driver.state.missionState === 'draft'
    ? amendDraft(driver, services, control, by)
    : decisions[control.action](new DecisionContext(driver, services, control, by))
