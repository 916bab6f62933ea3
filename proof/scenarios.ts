// Every feature at once on three tasks is far too many states, so the proof is split into scenarios.
import { counted } from '../support/text.ts'
import type { NewTask } from '../machines/messages.ts'
import { bounds } from '../machines/rules.ts'
import type { Scenario } from './model.ts'
import { features, newTask, type Feature, type MissionScenario } from './moves.ts'
import { tasksIn, type RunScenario } from './run-moves.ts'

/** Every way for up to three tasks to depend on each other, as each task's prerequisites. */
export const shapes = {
  'one task': [[]],
  'two apart': [[], []],
  'two in a row': [[], [0]],
  'three apart': [[], [], []],
  'a pair and one apart': [[], [], [0]],
  'three in a row': [[], [0], [1]],
  'a fork': [[], [0], [0]],
  // A task may need one that is listed after it.
  'a join': [[1, 2], [], []],
  'a triangle': [[], [0], [0, 1]],
} satisfies Record<string, number[][]>
export type Shape = keyof typeof shapes

type Variation = Partial<Pick<MissionScenario, 'team' | 'extra'> & NewTask>

/** Two members, one criterion for each task and no rework, unless the variation says otherwise. */
export function scenario(
  shape: Shape,
  topic: string,
  allowed: readonly Feature[],
  { team = 2, extra = 0, ...task }: Variation = {},
): MissionScenario {
  const tasks = shapes[shape].map((needs, index) => newTask({ needs, covers: [index], ...task }))
  return { name: `${shape}: ${topic}`, team, criteria: tasks.length, tasks, extra, features: allowed }
}

export const interruptions = ['restart', 'pause', 'exhaust', 'stop'] as const
const changesOfPlan = ['replace', 'cancel', 'add', 'retry'] as const
const alone = { team: 1, reviewed: false }

const stage = (count: number, spare = 0, ...needs: number[]) => ({ count, spare, needs })
const anything = ['fault', 'silence', 'raise', 'hold', ...interruptions] as const

const run = (
  name: string,
  team: number,
  stages: RunScenario['stages'],
  milestones: number | null = null,
): RunScenario => ({
  name: `a run: ${name}`,
  team,
  stages,
  milestones,
  features: anything,
})

/** Small, and together they reach every transition. Paths and mutants are tried on these. */
export const smallScenarios: Scenario[] = [
  scenario('one task', 'interruptions', [...interruptions, 'retry']),
  scenario('one task', 'rework', ['red', 'reject', 'retry', 'allow', 'amend']),
  scenario('one task', 'conflicts', ['conflict', 'retry']),
  scenario('one task', 'faults', ['fault', 'silence', 'raise', 'unchecked', 'retry']),
  scenario('one task', 'challenges', ['challenge', 'reject', 'raise', 'retry'], { allowance: 1 }),
  scenario('one task', 'handoffs', ['handoff'], { team: 3 }),
  scenario('one task', 'reassignments', ['assign', 'hire', 'retry']),
  scenario('one task', 'remedies', ['raise', 'fault', 'red', 'assign', 'amend', 'allow', 'hire'], alone),
  scenario('one task', 'a lone member', ['assign', 'challenge', 'raise', 'red', 'retry'], alone),
  scenario('one task', 'repairs', ['refute', 'restart', 'retry'], { ...alone, extra: bounds.repairs + 1 }),
  scenario('one task', 'proposals', ['propose'], { ...alone, extra: bounds.proposals + 1 }),
  scenario('one task', 'changes of plan', changesOfPlan, { ...alone, extra: 2 }),
  scenario('one task', 'a further criterion', ['steer', 'reject', 'retry'], { extra: 1 }),
  scenario('one task', 'a further criterion and no review', ['steer'], alone),
  scenario('one task', 'revisions and a sync', ['revise', 'sync', 'refute', 'cancel'], { extra: 1 }),
  scenario('two apart', 'success', []),
  scenario('two apart', 'groups', ['group', 'red', 'fault'], alone),
  scenario('two apart', 'turns', ['group', 'conflict', 'defer'], alone),
  scenario(
    'two apart',
    'a queue that changes',
    ['group', 'red', 'defer', 'amend', 'cancel', 'restart'],
    alone,
  ),
  scenario('a join', 'cancellations', ['cancel', 'retry'], alone),
  run('one delegation', 1, [stage(1)]),
  run('two agents, one to spare, and one after them', 2, [stage(2, 1), stage(1, 0, 0)]),
  run('two milestones', 1, [stage(1), stage(1, 0, 0)], 2),
]

const everyShape = (Object.keys(shapes) as Shape[]).flatMap((shape) => [
  scenario(shape, 'rework and interruptions', ['red', 'reject', ...interruptions], { allowance: 1 }),
  scenario(shape, 'merge conflicts', ['conflict', 'red', 'retry']),
  scenario(shape, 'faults and timeouts', ['fault', 'silence', 'retry']),
  scenario(shape, 'challenges and replacements', ['challenge', 'replace', 'cancel', 'retry'], { extra: 1 }),
  scenario(shape, 'three members', ['handoff', 'reject'], { team: 3 }),
  scenario(shape, 'pinned members', ['red', 'reject', 'conflict'], {
    allowance: 1,
    pins: { author: 0, reviewer: 1 },
  }),
  scenario(shape, 'no reviews', ['red', 'fault', 'retry'], { allowance: 1, reviewed: false }),
])

const setbacks = ['red', 'reject', 'conflict', 'fault'] as const
const queueing = ['group', 'red', 'defer'] as const

export const scenarios: Scenario[] = [
  ...smallScenarios,
  ...everyShape,
  scenario('one task', 'two reworks', [...setbacks, 'silence', 'raise', ...interruptions, 'retry'], {
    allowance: 2,
  }),
  scenario('one task', 'rulings', [...setbacks, 'challenge', 'pause', 'retry', 'allow', 'amend']),
  scenario('one task', 'a team that changes', ['reject', 'fault', 'handoff', 'retry', 'assign', 'hire'], {
    allowance: 1,
  }),
  scenario('one task', 'chains of replacements', changesOfPlan, { ...alone, extra: 3 }),
  scenario('one task', 'second thoughts', ['steer', 'revise', 'sync', 'refute', 'cancel', ...interruptions], {
    extra: 2,
  }),
  scenario('one task', 'a further criterion after setbacks', [...setbacks, 'steer', 'challenge', 'retry']),
  scenario('two apart', 'a further criterion in the queue', [...queueing, 'steer'], { extra: 1 }),
  scenario('three apart', 'two reworks', ['red', 'reject'], { allowance: 2 }),
  scenario('two apart', 'every setback', [...setbacks, 'retry'], { allowance: 1 }),
  scenario('two apart', 'a queue with every setback', [...queueing, 'reject', 'conflict', 'fault', 'retry']),
  ...(['three apart', 'a pair and one apart', 'a fork', 'a join'] as const).flatMap((shape) => [
    scenario(shape, 'a queue with conflicts', [...queueing, 'conflict'], alone),
    scenario(shape, 'a queue with faults and interruptions', [...queueing, 'fault', ...interruptions], alone),
    scenario(shape, 'a queue with changes of plan', [...queueing, 'amend', 'cancel', 'replace'], {
      ...alone,
      extra: 1,
    }),
  ]),
  scenario('two in a row', 'a plan that changes', ['refute', 'propose', ...changesOfPlan, ...interruptions], {
    extra: 1,
  }),
  run('a fork and a join', 3, [stage(1), stage(3, 1, 0), stage(2, 1, 0), stage(1, 0, 1, 2)]),
  run('three milestones of a fork', 2, [stage(1), stage(3, 2, 0), stage(1, 0, 1)], 3),
]

export function describeBounds(bounded: Scenario): string {
  const allowed = bounded.features.map((feature) => features[feature])
  if ('stages' in bounded)
    return [counted(tasksIn(bounded), 'agent'), `${bounded.team} at once`, ...allowed].join(', ')
  const { team, tasks, extra } = bounded
  const allowance = tasks.reduce((most, task) => Math.max(most, task.allowance), 0)
  return [
    counted(tasks.length, 'task') + (extra > 0 ? ` and ${extra} more` : ''),
    counted(team, 'member'),
    counted(allowance, 'rework'),
    ...(tasks.some(({ pins }) => pins.author !== null || pins.reviewer !== null) ? ['pinned members'] : []),
    ...(tasks.some(({ reviewed }) => !reviewed) ? ['tasks without review'] : []),
    ...allowed,
  ].join(', ')
}
