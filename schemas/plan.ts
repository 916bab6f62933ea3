import * as z from 'zod'
import { budgetSchema } from './budget.ts'
import { identifier, path, text } from './fields.ts'
import { limits } from './limits.ts'
import { settingsShape } from './settings.ts'

const checksSchema = z.array(text).max(limits.checksPerList)
const texts = z.array(text).max(limits.criteria)
const paths = z.array(path).max(limits.pathsPerList)

export const taskSchema = z.strictObject({
  id: identifier,
  objective: text.describe('All that a member needs to know to do it'),
  covers: z.array(z.string()).max(limits.criteria).default([]).describe('Criteria that it meets: c1, c2, …'),
  acceptance: texts.default([]).describe('Criteria of its own'),
  checks: checksSchema.default([]).describe('Shell commands that must exit 0'),
  needs: z.array(z.string()).max(limits.tasks).default([]).describe('Tasks that must be accepted first'),
  scope: paths.default([]).describe('Paths or globs that it may change; empty: any'),
  outputs: paths.default([]).describe('Files that must exist, captured even if ignored'),
  kind: z.enum(['code', 'research']).default('code'),
  maxRework: z.int().min(0).max(limits.reworks).default(2),
  prefer: identifier.optional().describe('The member who takes it when free'),
  author: identifier.optional().describe('The only member who may write it'),
  reviewer: identifier.optional().describe('The only member who may review it'),
  review: texts.default([]).describe('Further criteria, for the reviewer alone'),
  budget: budgetSchema.default({}),
  queue: identifier.optional().describe('The queue of the remote workers that run it'),
})

export const memberSchema = z.strictObject({
  name: identifier.optional(),
  role: z.string().trim().max(200).optional().describe('A member whose role is "reviewer" only reviews'),
  specialist: identifier.optional(),
})

export const planSchema = z.strictObject({
  $schema: z.string().optional(),
  goal: text,
  criteria: texts.default([]).describe('What done means. Tasks cite them as c1, c2, …'),
  checks: checksSchema.default([]).describe('Shell commands that must exit 0 on the combined result'),
  setup: text.optional().describe('Run in a workspace where copying the dependencies is not enough'),
  teardown: text.optional().describe('Undoes the setup, after each check and each assignment'),
  members: z
    .union([z.int().min(1).max(limits.members), z.array(memberSchema).min(1).max(limits.members)])
    .default(3),
  budget: budgetSchema.default({}),
  checkMinutes: settingsShape.checkMinutes.unwrap().optional().describe('A check that runs longer is red'),
  workspace: z.string().min(1).optional().describe('A repository under a root in authorizedWorkspaces'),
  draft: z.boolean().default(false).describe('Save the plan for editing instead of launching it'),
  tasks: z.array(taskSchema).min(1).max(limits.tasks),
})

export type ParsedPlan = z.output<typeof planSchema>
export type Task = z.output<typeof taskSchema>
export type MemberPlan = z.output<typeof memberSchema>

const memberNames = 'Ada Bo Cy Di Eli Fay Gus Hal Ivy Jo Kit Lu Max Nia Oz Pip'.split(' ')

/** Gives a name to each member that has none. `taken` are the names already on the team. */
export function namedMembers(members: ParsedPlan['members'], taken: readonly string[] = []) {
  const listed: MemberPlan[] =
    typeof members === 'number' ? Array.from({ length: members }, () => ({})) : members
  const used = new Set([...taken, ...listed.map((member) => member.name)].map((each) => each?.toLowerCase()))
  let next = 0
  const freshName = (): string => {
    const round = Math.floor(next / memberNames.length)
    const candidate = `${memberNames[next++ % memberNames.length]}${round === 0 ? '' : round + 1}`
    return used.has(candidate.toLowerCase()) ? freshName() : candidate
  }
  return listed.map((member) => ({ ...member, name: member.name ?? freshName() }))
}
