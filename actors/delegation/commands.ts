// What can be done to a run from outside. None of it needs a host.
import { refusal } from '../../support/refusal.ts'
import type { Settings } from '../../schemas/settings.ts'
import { stateOf } from '../../machines/snapshot.ts'
import type { Driver } from '../runtime/driver.ts'
import type { Kind } from '../runtime/missions.ts'
import { newTasks } from '../mission/new-task.ts'
import { viewRun } from '../view/runs.ts'
import { taskSpecs } from './graph.ts'
import { note, read, type Brief } from './journal.ts'

export type RunCommand =
  | { action: 'pause' | 'cancel' }
  | { action: 'steer'; message: string }
  | { action: 'resume'; message?: string | undefined }

/** The team is a row of like seats, so the scheduler itself holds `maxConcurrent`. */
export function launchRun(driver: Driver, brief: Brief, settings: Settings): void {
  const policy = { routes: [], failover: false, readOnly: true }
  const members = Array.from({ length: brief.maxConcurrent }, (_, seat) => ({
    name: `seat-${seat + 1}`,
    policy,
  }))
  const tasks = taskSpecs(brief, 1)
  const { title: goal, budget } = brief
  const event = { team: members.length, criteria: 0, tasks: newTasks(tasks, driver.ledger, members, false) }
  driver.send(
    { to: 'mission', event: { type: 'launch', ...event } },
    {
      type: 'charter',
      charter: { goal, criteria: [], checks: [], budget, settings, policies: {}, base: null },
    },
    { type: 'members', members },
    { type: 'tasks', tasks },
    note('brief', brief),
  )
}

const halts = {
  pause: { code: 'paused', what: 'It was paused.', next: 'Resume it to go on.', paused: true },
  cancel: {
    code: 'cancelled',
    what: 'It was cancelled.',
    next: 'Its changes to files are kept.',
    paused: false,
  },
}

export function execute(driver: Driver, command: RunCommand): void {
  const { ledger, state } = driver
  if (state.mission?.status !== 'active')
    throw refusal('run_over', `Run ${driver.id} is ${viewRun(state).state}.`, 'Start a new one.')
  if ('message' in command && command.message !== undefined)
    driver.record(note('steering', [...(read(ledger, 'steering') ?? []), command.message]))

  if (command.action === 'pause' || command.action === 'cancel') {
    const type = command.action === 'pause' ? 'pause' : 'stop'
    driver.send({ to: 'mission', event: { type } }, note('halt', halts[command.action]), note('told', true))
  }
  if (command.action === 'resume' && state.missionState === 'paused') {
    for (const { index: task } of ledger.tasks)
      if (stateOf(state.task(task)) === 'blocked')
        driver.send({ to: 'mission', event: { type: 'decide', task, decisions: [{ type: 'retry' }] } })
    // A gate that nobody has been shown yet still stands.
    const shown = read(ledger, 'gate')?.code === read(ledger, 'halt')?.code
    driver.send(
      { to: 'mission', event: { type: 'resume' } },
      ...(shown ? [note('gate', null)] : []),
      note('halt', null),
      note('told', false),
      note('resumedAt', ledger.accepted.length),
    )
  }
}

/** For a process with no host. It starts no agent, and leaves notices to one that can deliver them. */
export const hostlessRuns: Kind = {
  handler: () => ({
    checkSlots: 0,
    async perform({ type }) {
      if (type === 'notify') throw new Error('Only a host can reach a conversation')
    },
  }),
  execute: async (driver, command) => execute(driver, command as RunCommand),
}
