// What an agent of a run is asked, and the shape in which it must answer.
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import * as z from 'zod'
import { resultSchemas } from '../../specialists/results.ts'
import { pauseReasonSchema } from '../../specialists/strategy.ts'
import { bullets, clip, fenced, paragraphs } from '../../support/text.ts'
import type { Ledger } from '../runtime/ledger.ts'
import { verdictOf } from './milestones.ts'
import { makerOf, outputsOf, placeOf, resultOf } from './graph.ts'
import type { Brief, MilestoneReport, Output, RunStage } from './journal.ts'

/** The name that the host's own subagents know. */
export const resultTool = 'structured_output'

const earlierChars = 2000

function inputText(ledger: Ledger, brief: Brief, artifact: string, milestone: number): string {
  const maker = makerOf(brief, artifact)
  if (!maker) return `The objective:\n${fenced(brief.objective)}`
  const outputs = outputsOf(ledger, brief, maker.id, milestone)
  const missing = maker.count - outputs.length
  return paragraphs(
    ...outputs.map(
      ({ text }, index) =>
        `Input "${artifact}"${maker.count > 1 ? `, ${index + 1} of ${outputs.length}` : ''}, from another agent:\n${fenced(text)}`,
    ),
    missing > 0 && `${missing} of the ${maker.count} agents that worked on "${artifact}" failed.`,
  )
}

function milestoneText(ledger: Ledger, brief: Brief, stage: RunStage, milestone: number): string {
  const { climb } = brief
  if (!climb) return ''
  const earlier = Array.from({ length: milestone - 1 }, (_, index) => {
    const { verified } = verdictOf(ledger, brief, climb, index + 1)
    const result = clip(resultOf(ledger, brief, index + 1) ?? '', earlierChars)
    return `${index + 1} (${verified ? 'verified' : 'not verified'}): ${result}`
  })
  return paragraphs(
    `The objective is reached in milestones, each a small step that can be checked. Work only on milestone ${milestone}, of at most ${climb.maxMilestones}.`,
    [climb.planner, climb.verifier].includes(stage.id) && bullets('Earlier milestones:', earlier),
  )
}

export function assignmentOf(ledger: Ledger, brief: Brief, task: number): string {
  if (brief.strategy === null) return brief.objective
  const { stage, copy, milestone } = placeOf(brief, task)
  // Only the objective says whether the climb is over.
  const inputs = new Set([...(stage.id === brief.climb?.verifier ? ['objective'] : []), ...stage.inputs])
  return paragraphs(
    stage.prompt,
    stage.count > 1 && `You are number ${copy} of ${stage.count}, who work apart.`,
    milestoneText(ledger, brief, stage, milestone),
    ...[...inputs].map((artifact) => inputText(ledger, brief, artifact, milestone)),
  )
}

const plannerShape = {
  concerns: z
    .array(pauseReasonSchema.exclude(['verification-failure', 'no-progress']))
    .describe('What the user should weigh before this plan is carried out. Usually nothing'),
}

const verifierShape = (directory: string) => ({
  verified: z.boolean().describe('This milestone does what it set out to do'),
  progress: z.boolean().describe('It brought the objective nearer than any earlier one'),
  done: z.boolean().describe('The whole objective is now met'),
  artifacts: z
    .array(
      z
        .string()
        .min(1)
        .refine((path) => existsSync(resolve(directory, path)), 'there is no such file'),
    )
    .describe('Paths of the files that it made or changed'),
})

/** Undefined when the answer is plain prose. */
export function answerSchema(
  brief: Brief,
  stage: RunStage,
  directory: string,
): z.ZodType<Output> | undefined {
  const { result } = brief.roles[stage.specialist]!
  const contract = result === 'text' ? undefined : resultSchemas[result]
  const [plans, verifies] = [stage.id === brief.climb?.planner, stage.id === brief.climb?.verifier]
  if (!plans && !verifies) return contract?.transform((value) => ({ text: JSON.stringify(value) }))
  return z
    .strictObject({
      result: contract ?? z.string().min(1),
      ...(plans && plannerShape),
      ...(verifies && verifierShape(directory)),
    })
    .transform(({ result: value, ...report }): Output => {
      const milestone = report as MilestoneReport
      if (typeof value === 'string') return { text: value, milestone }
      const failed = verifies && 'verdict' in value && value.verdict !== 'pass'
      return { text: JSON.stringify(value), milestone: { ...milestone, ...(failed && { verified: false }) } }
    })
}
