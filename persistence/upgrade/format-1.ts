// Format 1 in the words of format 2. It ran a delegation as a mission, and lifted every cause with `retry`.
import type { Fact } from '../../actors/runtime/facts.ts'
import { launchOf, runKind } from '../../actors/runtime/run-facts.ts'
import type { Decision, Input, MissionEvent, RunEvent } from '../../machines/messages.ts'
import type { Old, Translation } from './translation.ts'

function decisionsOf(decisions: Old[]): Decision[] {
  const [first] = decisions
  if (first.type === 'retry') return [first, { type: 'add_member' }]
  if (first.type === 'allow') return [{ type: 'raise_rework', allowance: first.allowance }]
  if (!first.type.startsWith('assign')) return [first]
  const pins = decisions.map(({ type, member }) => [type === 'assignAuthor' ? 'author' : 'reviewer', member])
  return [{ type: 'reassign', ...Object.fromEntries(pins) }]
}

function missionEvents(event: Old): MissionEvent[] {
  if (event.type === 'hire') return [{ type: 'add_member' }]
  if (event.type === 'resume') return [event, { type: 'raise_budget' }]
  if (event.type !== 'decide') return [event]
  return decisionsOf(event.decisions).map((decision) => ({ type: 'decide', task: event.task, decision }))
}

function missionFacts(fact: Old): Fact[] {
  if (fact.type === 'charter') return [{ type: 'launched', spec: fact.charter }]
  if (fact.type === 'rechartered') return [{ type: 'spec_amended', changes: fact.changes }]
  // What else a run depended on was not recorded, so no key finds it again.
  if (fact.type === 'ran') return [{ ...fact, key: '' }]
  if (fact.type === 'data') {
    const [task, job, base] = fact.value.split(' ')
    return [{ type: 'dispatched', origin: { job: Number(job), task, base } }]
  }
  const isTurnedDown = fact.action === 'uphold' || fact.verdict?.verdict === 'reject'
  return isTurnedDown ? [fact, { type: 'findings_closed', task: fact.task }] : [fact]
}

const ofMission = ({ input, facts = [] }: Old): Translation => ({
  inputs:
    input?.to === 'mission'
      ? missionEvents(input.event).map((event) => ({ to: 'mission', event }))
      : [input ?? []].flat(),
  facts: facts.flatMap(missionFacts),
})

function runEvents(event: Old, facts: Fact[], isExhausted: boolean): RunEvent[] {
  for (const fact of facts) if (fact.type === 'run_spec') return [launchOf(fact.spec)]
  if (event.type === 'dispatch')
    return event.job.kind === 'work' ? [{ ...event, job: { ...event.job, kind: 'delegate' } }] : []
  if (event.type === 'add' || isExhausted) return [{ type: 'advance', met: false }]
  if (event.type === 'verified') return [{ type: 'advance', met: true }]
  if (event.type === 'stop') return [{ type: 'cancel' }]
  if (facts.some(({ type }) => type === 'held')) return [{ type: 'hold' }]
  return ['pause', 'resume', 'exhaust', 'restart'].includes(event.type) ? [event] : []
}

/** A run kept its own state in `data` facts, each of which held the whole latest value of its key. */
function ofRun(): (entry: Old) => Translation {
  const data = new Map<string, Old>()

  function factsOf(fact: Old): Fact[] {
    if (fact.type === 'merged' || fact.type === 'told') return []
    if (fact.type !== 'data') return missionFacts(fact)
    const { key, value } = fact
    const was = data.get(key) ?? {}
    const [name, number] = key.split(' ')
    const task = Number(number)
    data.set(key, value)
    if (name === 'brief') {
      const { heritage: inherited, climb: milestones, ...spec } = value
      return [{ type: 'run_spec', spec: { ...spec, inherited, milestones } }]
    }
    if (name === 'output') return [{ type: 'answered', task, answer: value }]
    if (name === 'steering') return [{ type: 'steered', text: value.at(-1) }]
    if (name === 'gate' && value) return [{ type: 'held', reason: value }]
    if (name === 'resumedAt') return [{ type: 'resumed', ended: value }]
    if (name === 'told' && value) return [{ type: 'told', notices: [] }]
    if (name !== 'progress') return []
    const { begun, route = null, failure, switches = [] } = value
    return [
      ...(begun ? [{ type: 'routed', task, route }] : []),
      ...(failure ? [{ type: 'failed', task, failure }] : []),
      ...switches
        .slice(was.switches?.length)
        .map((each: Old) => ({ type: 'switched', task, member: 0, ...each })),
    ]
  }

  return ({ input, facts: old = [] }) => {
    const facts: Fact[] = old.flatMap(factsOf)
    const isExhausted = old.some(({ value }: Old) => value?.code === 'milestones_exhausted')
    const inputs: Input[] =
      input?.to === 'mission'
        ? runEvents(input.event, facts, isExhausted).map((event) => ({ to: 'run', event }))
        : [input ?? []].flat()
    return { inputs, facts }
  }
}

export const translator = (kind: string): ((entry: Old) => Translation) =>
  kind === runKind ? ofRun() : ofMission
