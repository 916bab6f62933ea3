// The member tools that go beyond one's own task. None of them widens a permission or waives a review.
import type { MemberArguments } from '../../schemas/member-tools.ts'
import { taskFaults } from '../../schemas/plan-check.ts'
import { taskSchema } from '../../schemas/plan.ts'
import { refusal, Refusal } from '../../support/refusal.ts'
import { limits } from '../../schemas/limits.ts'
import { clip, someOf } from '../../support/text.ts'
import { turnInput, type MemberJob } from '../../machines/messages.ts'
import { bounds, mayTakeOver } from '../../machines/rules.ts'
import type { Driver } from '../runtime/driver.ts'
import { takeMail } from '../runtime/job-session.ts'
import type { ToolRun } from '../runtime/facts.ts'
import { newTasks } from './new-task.ts'
import type { ToolReply } from '../ports/host.ts'
import { inScope, isExclusion } from '../../verification/file-kinds.ts'
import { isOwners, memberNamed, existingMissionOf, specOf } from './specs.ts'

const answerMs = 120_000

export interface ToolCaller {
  driver: Driver
  job: MemberJob
  /** The host tools that it has run in this job. */
  runs: ToolRun[]
  signal: AbortSignal
}

function escalate({ driver, job }: ToolCaller, text: string): ToolReply {
  const asker = driver.ledger.member(job.member).name
  driver.send(turnInput(job, { type: 'raise', cause: 'question' }), {
    type: 'trouble',
    task: job.task,
    text: `${asker} asks: ${text}`,
  })
  return { text: "The mission's owner has your question. Your work is kept.", endsTurn: true }
}

function handOff({ driver, job }: ToolCaller, to: string | undefined, text: string): ToolReply {
  const { ledger, state } = driver
  const { context } = state.task(job.task)
  const able = [...ledger.members.keys()].filter(
    (member) => mayTakeOver(context, member, ledger.members.length) && !ledger.member(member).policy.readOnly,
  )
  const member = to === undefined ? able[0] : memberNamed(ledger, to)
  const note = `${ledger.member(job.member).name} handed this task over: ${text}`
  if (
    member !== undefined &&
    able.includes(member) &&
    driver.send(
      { to: `attempt/${job.id}`, event: { type: 'handoff', member } },
      { type: 'note', task: job.task, text: note },
    ).taken
  )
    return { text: `${ledger.member(member).name} goes on from your files.`, endsTurn: true }
  const others = job.kind === 'work' ? able.map((each) => ledger.member(each).name) : []
  throw refusal(
    'handoff_refused',
    'Only an author can hand over, to a member who has had no part in the task, and a reviewer must be left.',
    others.length > 0 ? `Choose from: ${someOf(others)}.` : 'Finish it yourself, or escalate.',
  )
}

/** Waits until the asker has mail, or the other member can no longer answer. */
async function answerFrom(caller: ToolCaller, other: number): Promise<string[]> {
  const { driver, job, signal } = caller
  const { ledger } = driver
  const asked = [...ledger.jobs.values()].find(({ member }) => member === other)
  if (!asked) return []
  const { promise, resolve } = Promise.withResolvers<unknown>()
  const look = () =>
    (ledger.member(job.member).mail.length > 0 || !driver.state.isLive(asked.id)) && resolve(null)
  const stop = driver.subscribe(look)
  const timer = setTimeout(resolve, answerMs)
  signal.addEventListener('abort', resolve)
  await promise
  stop()
  clearTimeout(timer)
  signal.removeEventListener('abort', resolve)
  return signal.aborted ? [] : takeMail(caller)
}

export async function message(
  caller: ToolCaller,
  { kind, to, text }: MemberArguments<'swarm_message'>,
): Promise<ToolReply> {
  const { driver, job } = caller
  const { ledger } = driver
  const forOwner = to === undefined || /^(owner|primary)$/i.test(to)
  if (kind === 'handoff') return handOff(caller, to, text)
  if (kind === 'escalate' || (kind === 'ask' && forOwner)) return escalate(caller, text)
  const from = ledger.member(job.member).name
  if (forOwner) {
    driver.record({
      type: 'warning',
      key: `note ${ledger.seq}`,
      code: 'member_note',
      message: `${from}: ${clip(text, 4000)}`,
    })
    return { text: 'The owner will see it. To get a decision, escalate.' }
  }
  const other = memberNamed(ledger, to)
  const { name, mail } = ledger.member(other)
  if (other === job.member || mail.length >= limits.unreadMessages)
    throw refusal(
      'message_refused',
      `${name} ${other === job.member ? 'is you' : 'has too many unread messages'}.`,
      'Go on with your task.',
    )
  const asking = kind === 'ask' ? `\n(${from} waits for your answer: send it with swarm_message.)` : ''
  driver.record({ type: 'mail', from, to: other, text: text + asking })
  if (kind === 'note') return { text: `${name} will read it at their next step.` }
  const answers = await answerFrom(caller, other)
  return {
    text: answers.join('\n\n') || `${name} has not answered. Go on without; a later answer will reach you.`,
  }
}

export function propose({ driver, job }: ToolCaller, given: MemberArguments<'swarm_propose'>): ToolReply {
  const { ledger } = driver
  const own = ledger.task(job.task).spec
  const task = taskSchema.parse({
    ...given,
    scope: given.scope.length > 0 ? given.scope : own.scope,
    queue: own.queue,
  })
  const faults = [...taskFaults([task], existingMissionOf(ledger))]
  // The mission's scope is what its owner allowed any task to change.
  const scopes = ledger.tasks.filter(({ spec }) => isOwners(spec)).map(({ spec }) => spec.scope)
  const holder = (pattern: string) =>
    scopes.find((scope) => scope.includes(pattern) || inScope(scope)(pattern.replaceAll('**', 'any/depth')))
  const granted = task.scope.filter((pattern) => !isExclusion(pattern))
  const wanted = granted.length > 0 ? granted : ['**']
  const beyond = wanted.filter((pattern) => !holder(pattern))
  const excluded = wanted.flatMap((pattern) => holder(pattern)?.filter(isExclusion) ?? [])
  task.scope = [...new Set([...task.scope, ...excluded])]
  if (beyond.length > 0)
    faults.push({
      code: 'out_of_scope',
      what: `${someOf(beyond)} lies outside the mission's scope (${someOf([...new Set(scopes.flat())])}).`,
      next: 'Narrow it, or escalate with swarm_message.',
    })
  if (faults.length > 0) throw new Refusal(faults)
  const spec = specOf(task, 'member', ledger.missionSpec.settings)
  const [added] = newTasks([spec], ledger, ledger.members)
  if (
    driver.send(
      { to: 'mission', event: { type: 'propose', tasks: [added!] } },
      { type: 'tasks', tasks: [spec] },
    ).taken
  )
    return { text: `The task "${spec.id}" is added. Go on with your own.` }
  throw refusal(
    'too_many_proposals',
    `Members may add ${bounds.proposals} tasks.`,
    'Name it in your summary, or escalate.',
  )
}

export function publish(
  { driver, job, runs }: ToolCaller,
  { text, challenge }: MemberArguments<'swarm_finding'>,
): ToolReply {
  const { ledger } = driver
  const by = job.member
  if (challenge === undefined) {
    if (runs.length === 0)
      throw refusal(
        'evidence_required',
        'A finding rests on a tool run, and you have made none.',
        'Confirm it with a tool first.',
      )
    driver.record({
      type: 'finding',
      task: job.task,
      by,
      text,
      runs: runs.slice(-5),
      authored: job.kind === 'work',
    })
    return { text: `Published as f${ledger.findings.length}.` }
  }
  const index = Number(/^f(\d+)$/.exec(challenge)?.[1]) - 1
  const finding = ledger.findings[index]
  if (!finding) throw refusal('unknown_finding', `There is no finding "${challenge}".`, 'See swarm_observe.')
  const { task } = finding
  const note = `${ledger.member(by).name} challenges ${challenge} ("${finding.text}"): ${text}`
  const busy = [...ledger.jobs.values()].find(
    (each) => each.task === task && each.member !== null && each.id !== job.id,
  )
  if (
    finding.judgeable &&
    driver.send(
      { to: 'mission', event: { type: 'challenge', task } },
      { type: 'challenge', finding: index, by, text },
      { type: 'note', task, text: note },
      ...(busy
        ? [{ type: 'mail', from: 'the host', to: busy.member!, job: busy.id, text: note } as const]
        : []),
    ).taken
  )
    return { text: 'The task cannot be accepted until the challenge is settled. Go on with your own.' }
  throw refusal(
    'evidence_not_judgeable',
    `No verdict is left to judge ${challenge}: it is settled, or a reviewer's own evidence.`,
    'Propose a task that corrects it, or escalate with swarm_message.',
  )
}
