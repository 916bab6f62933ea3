import { describe, expect, test } from 'vitest'
import { activeNames } from '../../specialists/compile.ts'
import { explain } from '../../specialists/explain.ts'
import { eligibleRoutes } from '../../specialists/routes.ts'
import { codes, compiled, objective, providers, stage, text } from './fixtures.ts'

const only = (specialist) => ({ specialists: { a: { description: 'd', ...specialist } } })
const external = { subagentProvider: 'codex', maxDepth: 'provider-managed', defaultRunInBackground: false }

describe('a specialist', () => {
  test.each([
    [{}, []],
    [external, []],
    [{ subagentProvider: 'absent' }, ['warning backend_unavailable']],
    [{ ...external, maxDepth: 2 }, ['error depth_unsupported']],
    [{ ...external, persona: 'p' }, ['error persona_unsupported']],
    [{ ...external, toolFilter: { deny: ['bash'] } }, ['error tool_filter_unsupported']],
    [{ ...external, result: 'review-v1' }, ['error result_unsupported']],
    [{ ...external, readOnly: true }, ['error read_only_unsupported']],
    [{ ...external, budget: { tokens: 5 } }, ['error budget_unsupported']],
    [{ ...external, defaultRunInBackground: true }, ['error background_unsupported']],
    [{ result: 'findings-v1' }, ['error background_unsupported']],
    [{ result: 'plan-delta-v1', defaultRunInBackground: false }, ['error result_unsupported']],
    [{ agentOptions: { provider: 'absent', model: 'm' } }, ['warning unknown_provider']],
  ])('%j is active only without %j', (specialist, expected) => {
    expect(codes(only(specialist))).toEqual(expected)
    expect(compiled(only(specialist)).specialists.a.active).toBe(expected.length === 0)
  })
})

describe('routes', () => {
  const route = (id, model, more) => ({ id, provider: 'acme', model, ...more })
  const chosen = (routes, facts) =>
    eligibleRoutes('a', compiled(only({ routes }), facts).specialists.a.routes).map(({ id }) => id)
  const roomy = { constraints: { minContextTokens: 10_000 } }

  test('keep their order, less those that a known fact rules out', () => {
    const routes = [
      route('narrow', 'small', roomy),
      route('terse', 'large', { maxTokens: 10, constraints: { minEffectiveOutputTokens: 11 } }),
      route('absent', 'large', { provider: 'absent' }),
      route('unlisted', 'any', { provider: 'open', ...roomy }),
      route('exact', 'large', { reasoningEffort: 'high', constraints: { minContextTokens: 200_000 } }),
    ]
    expect(chosen(routes)).toEqual(['unlisted', 'exact'])
    expect(chosen(routes, { providers })).toEqual(['narrow', 'absent', 'unlisted', 'exact'])
  })

  test('are refused when none is left, or when any names what the host lacks', () => {
    expect(() => chosen([route('r', 'small', roomy)])).toThrow(
      'minContextTokens is 10000, and small offers 8000',
    )
    expect(() => chosen([route('r', 'small'), route('s', 'larg')])).toThrow(
      /unknown_model.*Did you mean "large"/,
    )
    expect(() => chosen([route('r', 'large', { reasoningEffort: 'max' })])).toThrow('[unknown_effort]')
  })
})

describe('a strategy', () => {
  const fanout = { kind: 'fanout', count: 3, minSuccess: 2, allowDegraded: true }
  const gathered = text('ask', { collection: true, optional: true })
  const valid = () => ({
    description: 'd',
    cohort: 'crew',
    stages: [
      stage('ask', 'many', [objective], fanout),
      stage('sum', 'one', [gathered], { kind: 'synthesize' }),
    ],
    completion: text('sum'),
    limits: { maxAgents: 4, maxConcurrent: 3, deadlineMs: 1000, maxOutputBytes: 1000 },
    memberFailure: 'allow-partial',
  })
  const changed = (change) => {
    const members = { many: { specialist: 'quick', maxParticipants: 3 }, one: { specialist: 'deep' } }
    const document = { cohorts: { crew: { description: 'd', members } }, strategies: { s: valid() } }
    change(document.strategies.s, members)
    return document
  }

  test('that is valid has no diagnostic', () => {
    expect(codes(changed(() => {}))).toEqual([])
  })

  test.each([
    ['unknown_cohort', (s) => (s.cohort = 'crow')],
    ['unknown_specialist', (_, members) => (members.one.specialist = 'nobody')],
    ['unknown_member', (s) => (s.stages[1].member = 'constructor')],
    [
      'unknown_member',
      (s) => (s.advancement = { kind: 'stair-step', plannerMember: 'x', verifierMember: 'one' }),
    ],
    ['unknown_stage', (s) => (s.stages[1].after = ['nowhere'])],
    ['stage_cycle', (s) => (s.stages[0].after = ['sum'])],
    ['stage_cycle', (s) => (s.stages[0].after = ['ask'])],
    ['duplicate_id', (s) => (s.stages[1].id = 'ask')],
    ['unknown_artifact', (s) => s.stages.reverse()],
    ['unknown_artifact', (s) => (s.completion = text('nothing'))],
    ['artifact_mismatch', (s) => (s.stages[1].inputs = [text('ask', { collection: true })])],
    ['artifact_mismatch', (s) => (s.completion = text('ask'))],
    ['result_mismatch', (_, members) => (members.one.specialist = 'review')],
    ['member_count', (_, members) => (members.many.maxParticipants = 2)],
    ['member_count', (_, members) => (members.idle = { specialist: 'deep' })],
    ['limit_too_low', (s) => (s.limits.maxAgents = 3)],
    ['partial_conflict', (s) => (s.memberFailure = 'fail')],
    ['background_unsupported', (s) => Object.assign(s.stages[1], { kind: 'delegate', mode: 'continuable' })],
  ])('is inactive with %s', (code, change) => {
    expect(codes(changed(change))).toContain(`error ${code}`)
    expect(compiled(changed(change)).strategies.s.active).toBe(false)
  })

  test('that is built in appears only where its specialists fit', () => {
    const all = ['independent-review', 'plan-execute-review', 'research-panel']
    expect(activeNames(compiled({}).strategies)).toEqual(all)
    const noReviewer = { catalogLayers: [{ id: 'l', disable: { specialists: ['review'] } }] }
    expect(Object.keys(compiled(noReviewer).strategies)).toEqual(['research-panel'])
    expect([...codes({}), ...codes(noReviewer)]).toEqual([])
  })
})

test('digests follow the policy and the host, not spelling or order', async () => {
  const [a, b] = [{ description: 'a' }, { description: 'b' }]
  const first = await explain(compiled({ specialists: { a, b } }))
  const respelled = await explain(
    compiled({ catalogLayers: [{ id: 'l', profiles: { b } }], profiles: { a } }),
  )
  const otherHost = await explain(compiled({ specialists: { a, b } }, { providers }))
  const otherPolicy = await explain(compiled({ specialists: { a, b: { ...b, maxDepth: 1 } } }))
  expect(respelled.catalogDigest).toBe(first.catalogDigest)
  expect(otherHost.policyDigest).toBe(first.policyDigest)
  expect(otherHost.catalogDigest).not.toBe(first.catalogDigest)
  expect(otherPolicy.policyDigest).not.toBe(first.policyDigest)
})
