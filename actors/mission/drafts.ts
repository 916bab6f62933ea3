// Edits of a plan that is saved but not launched. A draft may have faults, which are kept with it.
import type { Control } from '../../schemas/control.ts'
import { planFaults } from '../../schemas/plan-check.ts'
import { suggest } from '../../schemas/validate.ts'
import { faultsIn, faultText, refusal, type Fault } from '../../support/refusal.ts'
import { bullets, lines } from '../../support/text.ts'
import type { Driver } from '../runtime/driver.ts'
import type { Fact } from '../runtime/facts.ts'
import { previewOf } from './plan-preview.ts'
import type { Services } from './services.ts'

/** `edit` runs once muster.yaml is read, so that no other edit comes between it and the record. */
async function save(
  driver: Driver,
  services: Services,
  marks: { edited: boolean; held?: boolean | undefined },
  edit: () => unknown,
  ...facts: Fact[]
) {
  const { state, id } = driver
  const project: { checks: string[] } | readonly Fault[] = await services
    .projectFile(state.row.root)
    .catch(faultsIn)
  if (state.missionState !== 'draft')
    throw refusal('not_a_draft', `Mission ${id} is ${state.row.state}.`, 'Start a new one.')
  const plan = edit()
  const faults = 'checks' in project ? planFaults(plan, project.checks) : [...project]
  driver.record(...facts, { type: 'draft', plan, faults, ...marks })
  const saved = driver.ledger.draft!
  const preview = await previewOf(services, state.row, plan).catch(() => undefined)
  if (preview && driver.ledger.draft === saved) driver.record({ type: 'previewed', preview })
  return saved
}

interface Save {
  plan: unknown
  revision?: number | undefined
  by?: 'primary' | 'user'
  held?: boolean | undefined
}

export async function saveDraft(
  driver: Driver,
  services: Services,
  { plan, revision, by = 'user', held }: Save,
) {
  const saved = await save(driver, services, { edited: by === 'user', held }, () => {
    if (revision === undefined || revision === driver.ledger.draft?.revision) return plan
    throw refusal(
      'draft_outdated',
      `The draft has changed since revision ${revision}.`,
      'Load it again, and repeat your edit.',
    )
  })
  return `Saved the draft ${driver.id}, revision ${saved.revision}.`
}

/** Lays the changes over a plan, or over one of its tasks. */
function amended(written: unknown, { task: id, changes }: Control): unknown {
  const plan = Object(written) as { tasks?: unknown }
  if (id === undefined) return { ...plan, ...changes }
  const tasks = (Array.isArray(plan.tasks) ? plan.tasks : []).map((task) => Object(task) as { id?: unknown })
  const ids = tasks.map((task) => String(task.id))
  if (!tasks.some((task) => task.id === id))
    throw refusal('unknown_task', `There is no task "${id}".`, suggest(id, ids))
  return { ...plan, tasks: tasks.map((task) => (task.id === id ? { ...task, ...changes } : task)) }
}

export async function amendDraft(driver: Driver, services: Services, control: Control, by: string) {
  const decision: Fact = { type: 'decision', action: 'amend', task: null, reason: control.reason, by }
  const { faults } = await save(
    driver,
    services,
    { edited: by === 'user' },
    () => amended(driver.ledger.draft?.plan, control),
    decision,
  )
  return lines('The draft is amended.', bullets('It cannot launch yet:', faults.map(faultText)))
}
