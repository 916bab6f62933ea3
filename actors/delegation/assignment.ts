// What an agent of a run is asked, and the shape in which it must answer.
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import * as z from 'zod'
import { resultSchemas } from '../../specialists/results.ts'
import { pauseReasonSchema } from '../../specialists/strategy.ts'
import { bullets, clip, fenced, paragraphs } from '../../support/text.ts'
import { mailText } from '../runtime/job-session.ts'
import type { Ledger } from '../runtime/ledger.ts'
import { verdictOf } from './milestones.ts'
import { agentFailure } from './reasons.ts'
import { makerOf, answersOf, placeOf, runResult } from './stages.ts'
import type { RunSpec, MilestoneReport, AgentResult, RunStage } from '../runtime/run-facts.ts'

/** The name that the host's own subagents know. */
export const resultTool = 'structured_output'

const earlierChars = 2000

function inputText(ledger: Ledger, spec: RunSpec, artifact: string, milestone: number): string {
  const maker = makerOf(spec, artifact)
  if (!maker) return `The objective:\n${fenced(spec.objective)}`
  const outputs = answersOf(ledger, spec, maker.id, milestone)
  const missing = maker.count - outputs.length
  return paragraphs(
    ...outputs.map(
      ({ text }, index) =>
        `Input "${artifact}"${maker.count > 1 ? `, ${index + 1} of ${outputs.length}` : ''}, from another agent:\n${fenced(text)}`,
    ),
    missing > 0 && `${missing} of the ${maker.count} agents that worked on "${artifact}" failed.`,
  )
}

function milestoneText(ledger: Ledger, spec: RunSpec, stage: RunStage, milestone: number): string {
  const { milestones } = spec
  if (!milestones) return ''
  const earlier = Array.from({ length: milestone - 1 }, (_, index) => {
    const { verified } = verdictOf(ledger, index + 1)
    const result = clip(runResult(ledger, spec, index + 1) ?? '', earlierChars)
    return `${index + 1} (${verified ? 'verified' : 'not verified'}): ${result}`
  })
  return paragraphs(
    `The objective is reached in milestones, each a small step that can be checked. Work only on milestone ${milestone}, of at most ${milestones.maxMilestones}.`,
    [milestones.planner, milestones.verifier].includes(stage.id) && bullets('Earlier milestones:', earlier),
  )
}

function assignmentOf(ledger: Ledger, spec: RunSpec, task: number): string {
  if (spec.strategy === null) return spec.objective
  const { stage, copy, milestone } = placeOf(spec, task)
  // Only the objective says whether another milestone is needed.
  const inputs = new Set([...(stage.id === spec.milestones?.verifier ? ['objective'] : []), ...stage.inputs])
  return paragraphs(
    stage.prompt,
    stage.count > 1 && `You are number ${copy} of ${stage.count}, who work apart.`,
    milestoneText(ledger, spec, stage, milestone),
    ...[...inputs].map((artifact) => inputText(ledger, spec, artifact, milestone)),
  )
}

export const steerer = 'the agent that you work for'

/** Whether an earlier try's message reached the conversation's log is unknown, so it is sent whole again. */
export function firstMessage(ledger: Ledger, task: number): string {
  const earlier = agentFailure(ledger, task)
  return paragraphs(
    ledger.task(task).route !== undefined &&
      `An earlier try at this ${earlier ? `failed: ${earlier.what}` : 'was interrupted.'} Its changes to files are kept, so see what is done before you repeat anything. The task is the same:`,
    assignmentOf(ledger, ledger.runSpec, task),
    ...ledger.steering.map((text) => mailText({ from: steerer, text })),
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
  spec: RunSpec,
  stage: RunStage,
  directory: string,
): z.ZodType<AgentResult> | undefined {
  const { result } = spec.roles[stage.specialist]!
  const contract = result === 'text' ? undefined : resultSchemas[result]
  const [plans, verifies] = [stage.id === spec.milestones?.planner, stage.id === spec.milestones?.verifier]
  if (!plans && !verifies) return contract?.transform((value) => ({ text: JSON.stringify(value) }))
  return z
    .strictObject({
      result: contract ?? z.string().min(1),
      ...(plans && plannerShape),
      ...(verifies && verifierShape(directory)),
    })
    .transform(({ result: value, ...report }): AgentResult => {
      const milestone = report as MilestoneReport
      if (typeof value === 'string') return { text: value, milestone }
      const failed = verifies && 'verdict' in value && value.verdict !== 'pass'
      return { text: JSON.stringify(value), milestone: { ...milestone, ...(failed && { verified: false }) } }
    })
}
