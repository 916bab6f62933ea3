// What a mission's driver sees at this moment. It is asked, since nothing of it is stored.
import { clip, firstLine } from '../../support/text.ts'
import type { Work } from '../runtime/facts.ts'
import type { Missions } from '../runtime/missions.ts'
import type { LiveLine, Presence, RunningCheck } from '../runtime/presence.ts'
import type { State } from '../runtime/state.ts'

export interface Live {
  lines: LiveLine[]
  checks: RunningCheck[]
  members: { name: string; task: string; operation: string; since: number }[]
}

/** `after` is the `seq` of the last line that the caller has. */
export type LiveQuestion = { type: 'live'; after?: number | undefined } | { type: 'work'; task: string }

export async function answerLive(
  { row, ledger }: State,
  presence: Presence,
  question: LiveQuestion,
): Promise<Live | Work | null> {
  const { lines, checks, captures } = presence.live(row.id)
  // A member's command may change files at that very moment.
  if (question.type === 'work')
    return (
      (await captures
        .get(question.task)?.()
        .catch(() => undefined)) ?? null
    )
  const members = [...ledger.jobs.values()].flatMap(({ id, task, member }) => {
    const { operation, since = 0 } = presence.of(row.id, id) ?? {}
    return operation
      ? { name: ledger.member(member).name, task: ledger.task(task).spec.id, operation, since }
      : []
  })
  return { lines: lines.filter(({ seq }) => seq > (question.after ?? 0)), checks: [...checks], members }
}

export const liveOf = async (missions: Missions, id: string, after?: number): Promise<Live> =>
  ((await missions.askDriver(id, { type: 'live', after }).catch(() => undefined)) as Live | undefined) ?? {
    lines: [],
    checks: [],
    members: [],
  }

/** A task's files so far: as its author has them now, or else as they were last saved. */
export async function workOf(missions: Missions, state: State, task: string): Promise<Work | null> {
  const now = (await missions.askDriver(state.row.id, { type: 'work', task }).catch(() => undefined)) as
    Work | null | undefined
  return now ?? state.ledger.tasksById.get(task)?.work ?? null
}

/** One line for each thing that takes its time. */
export function waitingFor({ checks, members }: Live, now: number): string[] {
  const lasting = (since: number) => `${Math.round((now - since) / 1000)} s`
  return [
    ...checks.map(
      ({ command, task, isComparison, since, lastLine }) =>
        `${task ?? 'mission'}: \`${firstLine(command, 60)}\` runs${isComparison ? ' on older code, for comparison' : ''}, ${lasting(since)} so far${lastLine && `: ${clip(lastLine, 100)}`}`,
    ),
    ...members.map(
      ({ name, task, operation, since }) =>
        `${task}: ${name}, for ${lasting(since)}: ${firstLine(operation)}`,
    ),
  ]
}
