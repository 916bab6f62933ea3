import { counted, firstLine, someOf } from '../../support/text.ts'
import type { Effect } from '../../machines/messages.ts'
import type { Entry, Fact } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'
import { outageText, routeName } from '../runtime/usage.ts'
import { isFailure } from '../../verification/check.ts'

const phrases = {
  launched: 'launched',
  working: 'starts work',
  reviewing: 'starts the review',
  verifying: 'running every check on the result',
  nudged: 'is nudged',
  submitted: 'submitted',
  green: 'checks green',
  red: 'checks red',
  approved: 'accepts',
  rejected: 'rejects',
  conflict: 'does not merge',
  deferred: 'merges after',
  groupFailed: 'a group of tasks fails together, so the cause is sought',
  merged: 'merged',
  added: 'added',
  redBefore: 'failing before the mission',
  trouble: 'trouble',
  blocked: 'needs a decision',
  decision: 'decision',
  message: 'message',
  finding: 'finding',
  challenge: 'challenge',
  switched: 'switched route',
  waiting: 'waits for the provider',
  untold: 'the planner could not be told, which is tried again',
  slept: 'goes on after a sleep',
  warning: 'warning',
  synced: 'moved onto your present files',
  delivered: 'delivered',
  completed: 'completed',
}

/** Something that happened. `kind` can be translated; `detail` is text from a user, a model or a program. */
export interface FeedEvent {
  seq: number
  at: number
  kind: keyof typeof phrases
  task: string | null
  member: string | null
  detail: string
}

type Happening = [kind: FeedEvent['kind'], task: number | null, member?: number | null, detail?: string]

function ofFact(fact: Fact, ledger: Ledger): Happening[] {
  const commands = (checks: { command: string }[]) =>
    someOf(
      checks.map(({ command }) => command),
      3,
    )
  switch (fact.type) {
    case 'launched':
      return [['launched', null, null, fact.spec.goal]]
    case 'tasks':
      return fact.tasks
        .filter(({ origin }) => origin !== 'plan')
        .map(({ id, objective }) => ['added', ledger.tasksById.get(id)!.index, null, objective])
    case 'submitted':
      return [['submitted', fact.task, fact.submission.author, fact.submission.summary]]
    case 'checked': {
      const failures = fact.checks.filter(isFailure)
      if (failures.length > 0) return [['red', fact.task, null, commands(failures)]]
      const excused = fact.checks.filter((check) => check.excused)
      const detail = excused.length > 0 ? `except what was red before: ${commands(excused)}` : ''
      return fact.checks.some(({ outcome }) => outcome === 'green')
        ? [['green', fact.task, null, detail]]
        : []
    }
    case 'judged':
      return [
        [
          fact.verdict.verdict === 'accept' ? 'approved' : 'rejected',
          fact.task,
          fact.verdict.by,
          fact.verdict.reason,
        ],
      ]
    case 'conflicted':
      return [['conflict', fact.task, null, someOf(fact.files, 3) || commands(fact.checks)]]
    case 'deferred':
      return [['deferred', fact.task, null, ledger.task(fact.behind).spec.id]]
    case 'group_failed': {
      const ids = fact.tasks.map((task) => ledger.task(task).spec.id)
      return [['groupFailed', null, null, `${someOf(fact.commands, 3)}, with ${someOf(ids, 5)}`]]
    }
    case 'merged':
      return [['merged', fact.task]]
    case 'baseline':
    case 'final':
      return fact.checks
        .filter(isFailure)
        .map(({ command }) => [fact.type === 'final' ? 'red' : 'redBefore', null, null, command])
    case 'trouble':
      return [['trouble', fact.task, null, fact.text]]
    case 'decision':
      return [['decision', fact.task, null, `${fact.action}${fact.reason && `: ${fact.reason}`}`]]
    case 'mail':
      return [
        ['message', null, null, `${fact.from ?? 'Muster'} → ${ledger.member(fact.to).name}: ${fact.text}`],
      ]
    case 'finding':
      return [['finding', fact.task, fact.by, fact.text]]
    case 'challenge':
      return [['challenge', ledger.findings[fact.finding]?.task ?? null, fact.by, fact.text]]
    case 'switched':
      return [
        [
          'switched',
          fact.task,
          fact.member,
          `${routeName(fact.from)} → ${routeName(fact.to)} (${fact.code})`,
        ],
      ]
    case 'waiting': {
      const job = ledger.jobs.get(fact.job)
      return job && fact.outage ? [['waiting', job.task, job.member, outageText(fact.outage)]] : []
    }
    case 'synced':
      return [['synced', null]]
    case 'untold':
      return [['untold', null, null, fact.text]]
    case 'warning':
      return [['warning', null, null, fact.message]]
    case 'delivered':
      return [
        ['delivered', null, null, fact.delivery.how === 'branch' ? fact.delivery.branch : fact.delivery.how],
      ]
    default:
      return []
  }
}

function ofEffect(effect: Effect, ledger: Ledger): Happening[] {
  if (effect.type === 'notify')
    return [effect.cause === 'completed' ? ['completed', null] : ['blocked', effect.task, null, effect.cause]]
  if (effect.type !== 'run' && effect.type !== 'nudge') return []
  const { kind, task, member } = effect.job
  if (effect.type === 'nudge') return [['nudged', task, member]]
  if (kind === 'check' || kind === 'merge' || kind === 'delegate') return []
  if (
    kind === 'verify' &&
    [ledger.missionSpec, ...ledger.tasks.map(({ spec }) => spec)].every(({ checks }) => checks.length === 0)
  )
    return []
  return [[({ work: 'working', review: 'reviewing', verify: 'verifying' } as const)[kind], task, member]]
}

/** `ledger` must hold the entry already. */
export function feedOf(entry: Entry, ledger: Ledger): FeedEvent[] {
  const { seq, at, asleep = 0, facts = [], effects = [] } = entry
  const minutes = Math.floor(asleep / 60_000)
  const sleep: Happening[] = minutes > 0 ? [['slept', null, null, counted(minutes, 'minute')]] : []
  return [
    ...sleep,
    ...facts.flatMap((fact) => ofFact(fact, ledger)),
    ...effects.flatMap((effect) => ofEffect(effect, ledger)),
  ].map(([kind, task, member = null, detail = '']) => ({
    seq,
    at,
    kind,
    task: task === null ? null : ledger.task(task).spec.id,
    member: member === null ? null : ledger.member(member).name,
    detail: firstLine(detail, 160),
  }))
}

export const feedLine = ({ kind, task, member, detail }: FeedEvent): string =>
  `${task ?? 'mission'}: ${member ? `${member} ` : ''}${phrases[kind]}${detail && `: ${detail}`}`
