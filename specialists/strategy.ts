import * as z from 'zod'
import { budgetSchema } from '../schemas/budget.ts'
import { limits } from '../schemas/limits.ts'
import { nameSchema } from './specialist.ts'

const upTo = (most: number) => z.int().min(1).max(most)
const headcount = upTo(limits.cohortMembers)

export const cohortSchema = z.strictObject({
  description: z.string().min(1),
  members: z.record(
    nameSchema,
    z.strictObject({
      specialist: nameSchema.optional(),
      profile: nameSchema.optional(),
      minParticipants: z.int().min(0).max(limits.cohortMembers).default(1),
      maxParticipants: headcount.default(1),
      tags: z.array(nameSchema).default([]),
    }),
  ),
  limits: z
    .strictObject({ maxMembers: headcount.optional(), maxConcurrentMembers: headcount.optional() })
    .default({}),
})

const resultContract = z.enum(['text', 'findings-v1', 'review-v1'])
const artifactContract = z.enum(['objective-v1', ...resultContract.options])

const stageShape = {
  id: nameSchema,
  member: nameSchema,
  inputs: z
    .array(
      z.strictObject({
        artifact: nameSchema,
        contract: artifactContract,
        collection: z.boolean().default(false),
        optional: z.boolean().default(false),
      }),
    )
    .min(1),
  output: z.strictObject({ artifact: nameSchema, contract: resultContract }),
  prompt: z.string().min(1),
  after: z.array(nameSchema).max(limits.stages).default([]),
}

const stageSchema = z.discriminatedUnion('kind', [
  z.strictObject({
    kind: z.literal('delegate'),
    ...stageShape,
    mode: z.enum(['foreground', 'continuable']).default('foreground'),
  }),
  z.strictObject({
    kind: z.literal('fanout'),
    ...stageShape,
    count: headcount,
    minSuccess: headcount,
    allowDegraded: z.boolean(),
  }),
  z.strictObject({ kind: z.literal('synthesize'), ...stageShape }),
])

export const pauseReasonSchema = z.enum([
  'authority-expansion',
  'irreversible-effect',
  'high-cost-ambiguity',
  'verification-failure',
  'no-progress',
])

export const paceSchema = z.enum(['checkpoint', 'continuous'])

const advancementSchema = z.strictObject({
  kind: z.literal('stair-step'),
  plannerMember: nameSchema,
  verifierMember: nameSchema,
  advancement: paceSchema.default('checkpoint'),
  maxMilestones: upTo(limits.milestones).default(12),
  maxNoProgressMilestones: upTo(limits.milestones).default(2),
  requireVisibleArtifact: z.boolean().default(true),
  pauseOn: z.array(pauseReasonSchema).default(pauseReasonSchema.options),
})

export const strategyLimitsSchema = z.strictObject({
  maxAgents: upTo(limits.strategyAgents),
  maxConcurrent: headcount,
  deadlineMs: upTo(limits.strategyMs),
  maxOutputBytes: upTo(limits.strategyOutputBytes),
})

export const strategySchema = z.strictObject({
  description: z.string().min(1),
  cohort: nameSchema.optional(),
  team: nameSchema.optional(),
  stages: z.array(stageSchema).min(1).max(limits.stages),
  advancement: advancementSchema.optional(),
  completion: z.strictObject({ artifact: nameSchema, contract: artifactContract }),
  limits: strategyLimitsSchema,
  budget: budgetSchema.default({}),
  memberFailure: z.enum(['fail', 'allow-partial']),
})

type WrittenCohort = z.infer<typeof cohortSchema>

export type Slot = Omit<WrittenCohort['members'][string], 'profile'> & { specialist: string }
export type Cohort = Omit<WrittenCohort, 'members'> & { members: Record<string, Slot> }
export type Strategy = Omit<z.infer<typeof strategySchema>, 'team'> & { cohort: string }
export type Stage = z.infer<typeof stageSchema>
export type Advancement = z.infer<typeof advancementSchema>
export type Contract = z.infer<typeof resultContract>
export type PauseReason = z.infer<typeof pauseReasonSchema>
