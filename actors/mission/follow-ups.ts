// What the user asks for after the launch: a further requirement, or a change to the result.
import { criterionId } from '../../schemas/criteria.ts'
import { limits } from '../../schemas/limits.ts'
import { taskSchema } from '../../schemas/plan.ts'
import { refusal } from '../../support/refusal.ts'
import { paragraphs, someOf } from '../../support/text.ts'
import type { Fact, TaskSpec } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { TaskRecord } from '../runtime/records.ts'
import type { DecisionContext } from './decision-context.ts'
import { newTasks } from './new-task.ts'
import { freshId, prerequisitesOf, specOf } from './specs.ts'

/** A task that builds on others, under all the checks so far. The user has asked for it, so it may change any file. */
export function followUp(
  ledger: Ledger,
  stem: string,
  objective: string,
  after: readonly TaskRecord[],
): TaskSpec {
  const queue = after.at(-1)?.spec.queue
  const earlier = [...new Set([...ledger.accepted, ...after])].map(({ spec }) => spec)
  const author = after.at(-1)?.rounds.at(-1)?.author
  const task = {
    ...taskSchema.parse({ id: freshId(ledger, stem), objective: stem }),
    objective,
    needs: after.map(({ spec }) => spec.id),
    checks: [...new Set(earlier.flatMap((spec) => (spec.queue === queue ? spec.checks : [])))],
    kind: earlier.every(({ kind }) => kind === 'research') ? ('research' as const) : ('code' as const),
    prefer: author === undefined ? undefined : ledger.member(author).name,
    queue,
  }
  return specOf(task, 'follow-up', ledger.missionSpec.settings)
}

const seeResult = ({ missionSpec }: Ledger) =>
  `\`git diff ${missionSpec.base!.commit.slice(0, 12)}\` shows the mission's work so far.`

function wishOf({ control }: DecisionContext): string {
  if (control.reason) return control.reason
  throw refusal('missing_field', `${control.action} was given no text.`, 'Say in reason what the user wants.')
}

function nextCriterion({ missionSpec: { criteria } }: Ledger): number {
  if (criteria.length < limits.criteria) return criteria.length
  throw refusal(
    'too_many_criteria',
    `The mission has ${limits.criteria} criteria already.`,
    'Start a new one.',
  )
}

/** An author who had begun could not know of the requirement, so a rejection for it costs no round. */
function allowOneMoreRound(context: DecisionContext, task: TaskRecord): void {
  if (['waiting', 'ready', 'blocked'].includes(context.stateOf(task))) return
  const maxRework = task.spec.maxRework + 1
  context.attempt(
    { type: 'decide', task: task.index, decision: { type: 'raise_rework', allowance: maxRework } },
    { type: 'amended', task: task.index, changes: { maxRework } },
  )
}

export function steer(context: DecisionContext): string {
  const { ledger, state } = context.driver
  const text = wishOf(context)
  if (state.missionState === 'completed')
    throw refusal(
      'decision_refused',
      'The mission is complete, so there is no task to steer.',
      'Ask for the change with revise.',
    )
  context.needActive()
  const only = context.subject && ledger.successorOf(context.subject)
  const subjects = (only ? [only] : ledger.tasks).filter(
    (task) => task.successor === null && context.stateOf(task) !== 'cancelled',
  )
  if (only && subjects.length === 0) context.refuse()
  const open = subjects.filter(({ merged }) => !merged)
  // Where several tasks share the work, only one that comes after them all can tell whether it is met.
  const comesLast = (task: TaskRecord) =>
    !task.spec.resolves &&
    (subjects.length === 1 ||
      (task.spec.origin === 'follow-up' &&
        new Set([task, ...prerequisitesOf(ledger, task)]).isSupersetOf(new Set(subjects))))
  const last = open.find(comesLast)
  const criterion = nextCriterion(ledger)
  const objective = paragraphs(
    `Meet the user's added requirement: ${text}`,
    `The earlier tasks may have met it already. Check their work against it, and change only what falls short; if nothing does, submit as it is and say how you know. ${seeResult(ledger)}`,
  )
  const specs = last
    ? []
    : [{ ...followUp(ledger, 'steer', objective, subjects), covers: [criterionId(criterion)] }]
  const mail = state.live.flatMap((job): Fact[] =>
    job.kind === 'work' && open.includes(ledger.task(job.task))
      ? [
          {
            type: 'mail',
            from: null,
            to: job.member,
            job: job.id,
            text: `The user adds a requirement. Hold to it as far as it touches your task; your reviewer will:\n${text}`,
          },
        ]
      : [],
  )
  context.send(
    {
      type: 'steer',
      criterion,
      only: only?.index ?? null,
      coveredBy: last?.index ?? null,
      tasks: newTasks(specs, ledger, ledger.members),
    },
    { type: 'required', text, task: only?.index ?? null },
    { type: 'tasks', tasks: specs },
    ...mail,
  )
  for (const task of open) allowOneMoreRound(context, task)
  return [
    `It is now the criterion ${criterionId(criterion)}.`,
    open.length > 0 &&
      `The authors and reviewers of ${someOf(
        open.map(({ spec }) => spec.id),
        10,
      )} are held to it.`,
    ...specs.map(
      ({ id }) =>
        `The task ${id} comes last, and holds ${only ? `the work of ${only.spec.id}` : 'all the work'} to it.`,
    ),
  ]
    .filter(Boolean)
    .join(' ')
}

export async function revise(context: DecisionContext): Promise<string> {
  const { driver, subject } = context
  const { ledger, state } = driver
  const text = wishOf(context)
  await driver.tidy()
  if (state.isUnderWay)
    throw refusal(
      'decision_refused',
      `The mission is ${state.row.state}, so it has no finished result to revise.`,
      'Add the requirement with steer.',
    )
  const about = subject && ledger.successorOf(subject)
  if (about && !about.merged)
    throw refusal(
      'not_accepted',
      `The result does not hold "${about.spec.id}".`,
      'Name an accepted task, or none.',
    )
  if (state.missionState !== 'completed') context.refuse()
  const objective = paragraphs(
    text,
    `The user has seen the finished result${about ? `, and asks this of the task "${about.spec.id}"` : ', and asks for this change'}. It wins over the goal and over earlier wishes. Keep the rest as it is. ${seeResult(ledger)}`,
  )
  const spec = followUp(ledger, 'revision', objective, about ? [about] : ledger.accepted)
  const [task] = newTasks([spec], ledger, ledger.members)
  context.send({ type: 'revise', tasks: [task!] }, { type: 'tasks', tasks: [spec] })
  return `The task ${spec.id} makes that change.`
}
