import * as z from 'zod'
import { controlSchema } from '../../schemas/control.ts'
import { planSchema, taskSchema } from '../../schemas/plan.ts'
import { toolParameters } from '../../schemas/tool-schema.ts'
import type { ToolSpec } from '../ports/host.ts'

const mission = z.string().optional().describe("Default: this conversation's latest")

export const controlArguments = controlSchema.extend({ mission })
export const observeArguments = z.strictObject({
  task: z.string().optional(),
  run: z.string().optional(),
  mission,
})

// Every request of the user's conversation carries these, so the rarer task fields go unlisted.
const commonTask = taskSchema.omit({ budget: true, queue: true, prefer: true, review: true })
const commonPlan = planSchema.omit({ $schema: true }).extend({ tasks: z.array(commonTask) })

export const launchTool: ToolSpec = {
  name: 'swarm_launch',
  description:
    'Start a team of agents on a plan, when the user asks for one (/agent-swarm). Members work in private copies; the host runs checks (shell commands), has each task reviewed and merges. covers cites criteria as c1, c2. Ends your turn: you are woken if you are needed.',
  parameters: toolParameters(commonPlan, false),
}

export const controlTool: ToolSpec = {
  name: 'swarm_control',
  description:
    'Decide about a mission, or about one task, and give the reason. changes: task fields for add, amend, replace; {maxRework}; budget fields; {author, reviewer} for reassign; a member for add_member. For answer, reason is the answer. launch starts a draft. When the user wants something else of a mission, put their words in reason: steer while it runs, revise once it is complete. sync moves a result onto their present files.',
  parameters: toolParameters(controlArguments),
}

export const observeTool: ToolSpec = {
  name: 'swarm_observe',
  description:
    "Show a mission's status, or one task's evidence. Never poll with it. With run, it tries that command on a copy of the result.",
  parameters: toolParameters(observeArguments, false),
}
