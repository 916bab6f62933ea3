// A mission on the real driver and store, whose members, checks and merges answer at once.
import type { Driver } from '../actors/runtime/driver.ts'
import type { Fact } from '../actors/runtime/facts.ts'
import { specOf } from '../actors/mission/specs.ts'
import { Missions } from '../actors/runtime/missions.ts'
import { newTasks } from '../actors/mission/new-task.ts'
import type { Store } from '../actors/ports/store.ts'
import { parsePlan } from '../schemas/plan-check.ts'
import { namedMembers } from '../schemas/plan.ts'
import { settingsSchema } from '../schemas/settings.ts'
import type { Needs } from '../schemas/task-graph.ts'
import { groupOf, type Job, type Result } from '../machines/messages.ts'

export const width = 8

function answer(driver: Driver, job: Job): unknown {
  const { id, kind, task, member } = job
  const commit = String(id).padStart(40, '0')
  const finish = (result: Result, ...facts: Fact[]) =>
    driver.send({ to: 'mission', event: { type: 'finish', job: id, result } }, ...facts)
  if (kind === 'verify')
    return driver.send({
      to: 'mission',
      event: { type: 'verified', job: id, head: driver.state.mission!.context.head! },
    })
  if (kind === 'check')
    return finish({ type: 'green', checked: true }, { type: 'checked', task, checks: [], flags: [] })
  if (kind === 'merge')
    return finish(
      { type: 'merged', head: commit },
      ...groupOf(job)
        .filter((each) => !driver.ledger.task(each).merged)
        .map((each) => ({ type: 'merged', task: each, head: { commit, tree: commit } }) as const),
    )
  if (kind === 'work') {
    const submission = {
      commit,
      tree: commit,
      base: commit,
      author: member,
      summary: 'Done.',
      changes: [],
      deliverables: [],
    }
    return driver.send(
      { to: `attempt/${id}`, event: { type: 'submit', submission: commit } },
      { type: 'submitted', task, submission },
    )
  }
  // Every fifth task is rejected once.
  const verdict = task % 5 === 4 && driver.ledger.task(task).rounds.length === 1 ? 'reject' : 'accept'
  return driver.send(
    {
      to: `review/${id}`,
      event: verdict === 'accept' ? { type: verdict, backed: false } : { type: verdict },
    },
    { type: 'judged', task, verdict: { by: member, verdict, reason: 'Read.', claims: [], runs: [] } },
  )
}

/** `before` sees each job first. */
export function instantMissions(store: Store, before: (job: Job) => void = () => {}): Missions {
  const missions = new Missions(store)
  missions.define('mission', {
    execute: async () => undefined,
    handler: (driver) => ({
      checkSlots: width,
      async perform(effect) {
        if (effect.type !== 'run') return
        before(effect.job)
        answer(driver, effect.job)
      },
    }),
  })
  return missions
}

export async function runInstantly(
  missions: Missions,
  id: string,
  root: string,
  needs: Needs,
): Promise<void> {
  const { goal, criteria, checks, ...plan } = parsePlan({
    goal: 'Coordinate',
    checks: ['npm test'],
    tasks: needs.map((list, task) => ({
      id: `t${task}`,
      objective: `Task ${task}`,
      needs: list.map((need) => `t${need}`),
    })),
  })
  const settings = settingsSchema.parse({})
  const tasks = plan.tasks.map((task) => specOf(task, 'plan', settings))
  const members = namedMembers(width).map((member) => ({
    ...member,
    policy: { routes: [], failover: true, readOnly: false },
  }))
  await missions.create({ id, kind: 'mission', root, owner: null }, (driver) =>
    driver.send(
      {
        to: 'mission',
        event: { type: 'launch', team: width, criteria: 0, tasks: newTasks(tasks, driver.ledger, members) },
      },
      {
        type: 'launched',
        spec: { goal, criteria, checks, budget: {}, settings, policies: {}, base: null },
      },
      { type: 'members', members },
      { type: 'tasks', tasks },
    ),
  )
  await missions.rested(id)
}
