import * as z from 'zod'
import { path, text } from './fields.ts'
import { limits } from './limits.ts'
import { taskSchema } from './plan.ts'
import { toolParameters } from './tool-schema.ts'

/** Authors and reviewers see the same six, so that all of a team's requests share one cached prefix. */
export const memberTools = {
  swarm_submit: z
    .strictObject({
      summary: text.describe('What you did and found. For research, the answer itself.'),
      message: z.string().max(limits.textChars).optional().describe('Commit message'),
      deliverables: z
        .array(path)
        .max(limits.pathsPerList)
        .default([])
        .describe('Files to keep even if ignored'),
    })
    .describe('Author: hand in your directory for checks and review. Ends your turn.'),
  swarm_verify: z
    .strictObject({
      verdict: z.enum(['accept', 'reject']),
      reason: text.describe('For a rejection, exactly what to change'),
      claims: z.array(text).max(limits.criteria).default([]).describe('What you confirmed with your tools'),
    })
    .describe('Reviewer: give your verdict. Ends your turn.'),
  swarm_message: z
    .strictObject({
      kind: z.enum(['note', 'ask', 'escalate', 'handoff']).default('note'),
      to: z.string().optional().describe("A member's name"),
      text,
    })
    .describe(
      "note: tell or answer a member. ask: wait for a busy member's answer. escalate: stop until the mission's owner decides. handoff: give your unfinished task to another member.",
    ),
  swarm_propose: taskSchema
    .pick({ id: true, objective: true, checks: true, needs: true, scope: true, kind: true })
    .describe('Add a task that the goal needs and that no task covers.'),
  swarm_finding: z
    .strictObject({ text, challenge: z.string().optional().describe('The id of a finding that is wrong') })
    .describe('Publish a fact that your latest tool calls show, or challenge a finding with it.'),
  swarm_observe: z
    .strictObject({ task: z.string().optional() })
    .describe("Show the mission's tasks, members and findings, or one task in full."),
}

export type MemberTool = keyof typeof memberTools
export type MemberArguments<Tool extends MemberTool> = z.output<(typeof memberTools)[Tool]>

export const memberToolSpecs = Object.entries(memberTools).map(([name, schema]) => {
  const { description, ...parameters } = toolParameters(schema)
  return { name, description: String(description), parameters }
})

/** The host's tools that a member has unless its specialist says otherwise. */
export const codingTools = ['bash', 'read', 'read_image', 'write', 'edit', 'glob', 'grep', 'skill']
