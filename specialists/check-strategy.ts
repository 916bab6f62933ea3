import { error, warning, type Diagnostic } from './diagnostic.ts'
import { entryNamed, type Entries } from './layers.ts'
import { limits } from '../schemas/limits.ts'
import type { Cohort, Stage, Strategy } from './strategy.ts'
import { suggest } from '../schemas/validate.ts'

const sum = (counts: readonly number[]) => counts.reduce((total, count) => total + count, 0)

export const agentsOf = (stage: Stage): number => (stage.kind === 'fanout' ? stage.count : 1)
export const agentsNeeded = ({ stages }: Strategy): number => sum(stages.map(agentsOf))
const canDegrade = (stage: Stage) => stage.kind === 'fanout' && stage.minSuccess < stage.count

export function cohortSize({ members, limits: own }: Cohort): { members: number; concurrent: number } {
  const most = own.maxMembers ?? sum(Object.values(members).map((slot) => slot.maxParticipants))
  return { members: most, concurrent: own.maxConcurrentMembers ?? most }
}

/** The stages that must end first: those whose artifacts it reads, and those that it names in `after`. */
export const prerequisites = (stage: Stage, stages: readonly Stage[]): Stage[] =>
  stages.filter(
    ({ id, output }) =>
      stage.after.includes(id) || stage.inputs.some(({ artifact }) => artifact === output.artifact),
  )

export function* checkCohort(name: string, cohort: Cohort, { specialists }: Entries): Iterable<Diagnostic> {
  const fault = (code: string, what: string, next: string) => error(code, `Cohort "${name}": ${what}.`, next)
  const slots = Object.values(cohort.members)
  if (slots.length === 0) yield fault('cohort_empty', 'it has no members', 'Add one.')
  for (const [id, { specialist, minParticipants, maxParticipants }] of Object.entries(cohort.members)) {
    if (!entryNamed(specialists, specialist)) {
      const next = suggest(specialist, Object.keys(specialists))
      yield fault('unknown_specialist', `member "${id}" names the undefined specialist "${specialist}"`, next)
    }
    if (minParticipants > maxParticipants)
      yield fault('member_count', `member "${id}" has minParticipants above maxParticipants`, 'Lower it.')
  }
  const size = cohortSize(cohort)
  const least = sum(slots.map((slot) => slot.minParticipants))
  const most = sum(slots.map((slot) => slot.maxParticipants))
  if (most > limits.cohortMembers)
    yield fault('member_count', `it allows ${most} participants`, `Allow at most ${limits.cohortMembers}.`)
  if (least > size.members)
    yield fault(
      'member_count',
      `it needs ${least} participants and allows ${size.members}`,
      'Raise maxMembers.',
    )
  if (size.concurrent > size.members)
    yield fault('member_count', 'maxConcurrentMembers is above maxMembers', 'Lower it.')
}

export function checkStrategy(name: string, strategy: Strategy, entries: Entries): Diagnostic[] {
  const cohort = entryNamed(entries.cohorts, strategy.cohort)
  const found = cohort
    ? [
        ...checkOrder(strategy.stages),
        ...checkArtifacts(strategy),
        ...checkMembers(strategy, cohort, entries),
        ...checkPolicy(strategy, cohort),
      ]
    : [
        error(
          'unknown_cohort',
          `the cohort "${strategy.cohort}" is not defined`,
          suggest(strategy.cohort, Object.keys(entries.cohorts)),
        ),
      ]
  return found.map((diagnostic) => ({ ...diagnostic, what: `Strategy "${name}": ${diagnostic.what}.` }))
}

function* checkOrder(stages: readonly Stage[]): Iterable<Diagnostic> {
  const ids = stages.map(({ id }) => id)
  for (const [index, { id, after }] of stages.entries()) {
    if (ids.indexOf(id) < index) yield error('duplicate_id', `two stages are called "${id}"`, 'Rename one.')
    for (const earlier of after.filter((other) => !ids.includes(other)))
      yield error(
        'unknown_stage',
        `stage "${id}" comes after the undefined "${earlier}"`,
        suggest(earlier, ids),
      )
  }
  const waiting = new Set(stages)
  const isFree = (stage: Stage) => !prerequisites(stage, stages).some((other) => waiting.has(other))
  for (let free; (free = [...waiting].find(isFree));) waiting.delete(free)
  if (waiting.size > 0) {
    const names = [...waiting].map(({ id }) => id).join(', ')
    yield error('stage_cycle', `a cycle keeps these stages from starting: ${names}`, 'Break the cycle.')
  }
}

function* checkArtifacts({ stages, completion }: Strategy): Iterable<Diagnostic> {
  const made = new Map([['objective', { contract: 'objective-v1', collection: false, optional: false }]])
  for (const stage of stages) {
    for (const { artifact, ...wanted } of stage.inputs) {
      const reads = `stage "${stage.id}" reads "${artifact}"`
      const has = made.get(artifact)
      if (!has) {
        const later = stages.some(({ output }) => output.artifact === artifact)
        const next = later ? 'Move the stage that makes it up.' : suggest(artifact, made.keys())
        yield error('unknown_artifact', `${reads}, which no earlier stage makes`, next)
      } else
        for (const key of ['contract', 'collection', 'optional'] as const)
          if (has[key] !== wanted[key])
            yield error(
              'artifact_mismatch',
              `${reads} with ${key}: ${wanted[key]}`,
              `Write ${key}: ${has[key]}.`,
            )
    }
    const { artifact, contract } = stage.output
    if (made.has(artifact))
      yield error('duplicate_id', `stage "${stage.id}" makes "${artifact}" again`, 'Give it another name.')
    made.set(artifact, { contract, collection: stage.kind === 'fanout', optional: canDegrade(stage) })
  }

  const last = made.get(completion.artifact)
  const completes = `it completes with "${completion.artifact}"`
  if (!last)
    yield error(
      'unknown_artifact',
      `${completes}, which no stage makes`,
      suggest(completion.artifact, made.keys()),
    )
  else if (last.collection)
    yield error('artifact_mismatch', `${completes}, which is a collection`, 'Add a synthesize stage.')
  else if (last.contract !== completion.contract)
    yield error(
      'artifact_mismatch',
      `${completes} as ${completion.contract}`,
      `Write contract: ${last.contract}.`,
    )

  const read = new Set(stages.flatMap(({ inputs }) => inputs.map(({ artifact }) => artifact)))
  for (const { output } of stages)
    if (!read.has(output.artifact) && output.artifact !== completion.artifact)
      yield warning(
        'unused_artifact',
        `nothing reads "${output.artifact}"`,
        'Add it to the inputs of a stage.',
      )
}

function* checkMembers(strategy: Strategy, cohort: Cohort, { specialists }: Entries): Iterable<Diagnostic> {
  const { stages, advancement } = strategy
  const named = [
    ...stages.map(({ member }) => member),
    advancement?.plannerMember,
    advancement?.verifierMember,
  ]
  for (const member of new Set(named))
    if (member !== undefined && !entryNamed(cohort.members, member))
      yield error(
        'unknown_member',
        `its cohort has no member "${member}"`,
        suggest(member, Object.keys(cohort.members)),
      )

  let participants = 0
  for (const [member, slot] of Object.entries(cohort.members)) {
    const own = stages.filter((stage) => stage.member === member)
    const { minParticipants: least, maxParticipants: most } = slot
    const result = entryNamed(specialists, slot.specialist)?.result
    participants += Math.max(0, ...own.map(agentsOf))
    if (own.length === 0 && least > 0)
      yield error('member_count', `no stage uses member "${member}"`, 'Use it, or set minParticipants: 0.')
    for (const stage of own) {
      if (agentsOf(stage) < least || agentsOf(stage) > most) {
        const what = `stage "${stage.id}" starts ${agentsOf(stage)} of member "${member}"`
        yield error('member_count', what, `The cohort allows ${least} to ${most}.`)
      }
      if (result !== undefined && result !== stage.output.contract) {
        const what = `stage "${stage.id}" makes ${stage.output.contract}, and "${slot.specialist}" returns ${result}`
        yield error('result_mismatch', what, 'Make them the same.')
      }
    }
  }
  if (participants > cohortSize(cohort).members)
    yield error('member_count', `it needs ${participants} participants`, "Raise its cohort's maxMembers.")
}

function* checkPolicy(strategy: Strategy, cohort: Cohort): Iterable<Diagnostic> {
  const { stages, memberFailure, advancement } = strategy
  const concurrent = Math.min(strategy.limits.maxConcurrent, cohortSize(cohort).concurrent)
  if (agentsNeeded(strategy) > strategy.limits.maxAgents)
    yield error('limit_too_low', `it starts ${agentsNeeded(strategy)} agents`, 'Raise maxAgents.')
  for (const stage of stages) {
    const subject = `stage "${stage.id}"`
    if (stage.kind === 'delegate' && stage.mode === 'continuable')
      yield error(
        'background_unsupported',
        `${subject} is continuable, so it makes no artifact`,
        'Remove its mode.',
      )
    if (stage.kind !== 'fanout') continue
    if (stage.count > concurrent)
      yield warning(
        'fanout_queued',
        `${subject} runs its ${stage.count} agents ${concurrent} at a time`,
        'Raise maxConcurrent to run them together.',
      )
    if (stage.minSuccess > stage.count)
      yield error('member_count', `${subject} has minSuccess above count`, 'Lower it.')
    if (canDegrade(stage) && !(stage.allowDegraded && memberFailure === 'allow-partial')) {
      const next = 'Set allowDegraded: true and memberFailure: allow-partial, or raise minSuccess.'
      yield error('partial_conflict', `${subject} can succeed with fewer than all its agents`, next)
    }
  }
  if (memberFailure === 'allow-partial' && !stages.some(canDegrade))
    yield warning('partial_unused', 'allow-partial has no fanout to apply to', 'Set memberFailure: fail.')
  if (advancement && advancement.maxNoProgressMilestones > advancement.maxMilestones)
    yield error('limit_too_low', 'maxMilestones is below maxNoProgressMilestones', 'Raise it.')
}
