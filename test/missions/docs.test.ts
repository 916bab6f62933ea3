import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { actions } from '../../schemas/actions.ts'
import { parseDocument } from '../../schemas/document.ts'
import { memberTools } from '../../schemas/member-tools.ts'
import { planFaults } from '../../schemas/plan-check.ts'
import { planSchema, taskSchema } from '../../schemas/plan.ts'
import { missionRemedies, taskRemedies } from '../../machines/remedies.ts'

const page = readFileSync(new URL('../../docs/missions.md', import.meta.url), 'utf8')

/** The rows of the table with this first heading, each cell as the names that it quotes. */
const rowsOf = (heading) =>
  page
    .split('\n\n')
    .find((block) => block.startsWith(`| ${heading} `))
    .split('\n')
    .slice(2)
    .map((row) =>
      row
        .split('|')
        .slice(1, -1)
        .map((cell) => [...cell.matchAll(/`(\w+)`/g)].map(([, name]) => name)),
    )

test('the example plans are sound', () => {
  const plans = [...page.matchAll(/```yaml\n([^]*?)```/g)].map(([, text]) => parseDocument(text, 'example'))
  expect(plans.map((plan) => planFaults(plan))).toEqual([[], []])
})

test.each([
  ['Plan field', Object.keys(planSchema.shape).filter((key) => key !== '$schema')],
  ['Task field', Object.keys(taskSchema.shape)],
  ['Action', actions],
  ['Tool', Object.keys(memberTools)],
])('the table "%s" is complete', (heading, names) =>
  expect(new Set(rowsOf(heading).flatMap(([first]) => first))).toEqual(new Set(names)),
)

test.each([
  ['Notice about a task', taskRemedies],
  ['Notice about the mission', missionRemedies],
])('the table "%s" gives what each offers', (heading, remedies) =>
  expect(Object.fromEntries(rowsOf(heading).map(([[code], , offers]) => [code, offers]))).toEqual(
    Object.fromEntries(Object.entries(remedies).map(([code, { offered }]) => [code, offered])),
  ),
)
