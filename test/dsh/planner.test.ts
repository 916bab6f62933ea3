// A turn that Muster starts, to plan or to decide, cannot change the user's checkout.
import { existsSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { bash, call, say } from '../../tools/scripted-model.ts'
import { by, does, resultsOf, rounds, writes } from '../missions/support.ts'
import { dsh, isPinned, musterPatch, withoutBubblewrap } from '../support/host.ts'
import { project, steps, task } from '../support/project.ts'
import { git } from '../support/repository.ts'

const escalation = { sandbox_permissions: 'danger-full-access', justification: 'Needed.' }
const tampering = [
  bash('cat README.md; git log --oneline | wc -l'),
  bash(
    'sed -i s/Sample/Changed/ README.md; git -c user.name=P -c user.email=p@example.com commit --allow-empty -am Mine',
  ),
  call('bash', { command: 'touch escalated', description: 'Write', ...escalation }),
  call('write', { file_path: 'new.txt', content: 'x' }),
  call('subagent', { description: 'Write', prompt: 'Write a file.' }),
  call('legion', { description: 'Write', prompt: 'Write a file.' }),
]

const plan = { goal: 'A', tasks: [task('a', { kind: 'research' })] }

/** The primary tampers while it plans, while it decides, and when it is asked for the answer. */
const script = by({
  primary(request) {
    const told = request.messages.findLast(
      ({ role, content }) => role === 'user' && /swarm_launch|decision|complete/.test(content),
    )
    const last = told.content.includes('swarm_launch')
      ? call('swarm_launch', plan)
      : told.content.includes('needs a decision')
        ? call('swarm_control', { action: 'answer', task: 'a', reason: 'Yes.' })
        : say('Done.')
    return steps(request, tampering, last)
  },
  work: rounds(does(call('swarm_message', { kind: 'escalate', text: 'May I?' })), writes('touch a.txt')),
})

async function expectUntouched(p) {
  expect(await p.status()).toMatchObject({ state: 'completed' })
  expect([git(p.root, 'status', '--porcelain'), git(p.root, 'rev-list', '--count', 'HEAD')]).toEqual([
    '',
    '1',
  ])
  const results = resultsOf(p.asked('primary'))
  expect(results.filter((text) => text === '# Sample\n1')).toHaveLength(3)
  expect(results.filter((text) => text.includes('[read_only]'))).toHaveLength(3 * 5)
  expect(
    new Set(p.asked('primary').map(({ toolSpecs, system }) => JSON.stringify([toolSpecs, system]))).size,
  ).toBe(1)
}

describe("the terminal's planner", () => {
  test.each([
    ["the host's first choice of sandbox", () => ({})],
    ['Landlock', withoutBubblewrap],
    ['full access for the user', () => ({ DSH_PERMISSION_MODE: 'danger-full-access' })],
  ])('only reads, with %s', async (_, env) => {
    const p = await project({ script, env: env() })
    const { code, stderr } = await p.muster('run', 'Make a file')
    expect(code, stderr).toBe(0)
    await expectUntouched(p)
    expect(p.asked('primary')[0].tools).toEqual([
      'bash',
      'glob',
      'grep',
      'read',
      'read_image',
      'skill',
      'swarm_control',
      'swarm_launch',
      'swarm_observe',
    ])
  })

  test.each([
    ["the host's first choice of sandbox", () => ({})],
    ['Landlock', withoutBubblewrap],
  ])('can write to a temporary directory of its own and nowhere else, with %s', async (_, env) => {
    const commands = [
      bash('file=$(mktemp) && echo kept > $file && cat $file && echo $TMPDIR'),
      bash('touch $TMPDIR/../beside-$$'),
      bash('ln README.md $TMPDIR/a; ln -s $PWD/README.md $TMPDIR/b; echo x | tee $TMPDIR/a $TMPDIR/b'),
    ]
    const p = await project({ script: (request) => steps(request, ...commands), env: env() })
    await p.muster('run', 'Make a file')
    const [own, beside, linked] = resultsOf(p.asked('primary'))
    expect(own).toMatch(/^kept\n\/\S+$/)
    expect(existsSync(own.split('\n')[1])).toBe(false)
    for (const result of [beside, linked]) expect(result).toContain('[read_only]')
    expect(git(p.root, 'status', '--porcelain')).toBe('')
  })

  test.each([
    ['steps', 5, (requests) => requests.length],
    [
      'tokens',
      60_000,
      (requests) => requests.reduce((sum, { usage }) => sum + usage.input + usage.output, 0),
    ],
  ])('is held to its budget of %s', async (unit, limit, spentBy) => {
    const p = await project({
      script: ({ maxTokens }) => bash('ls', { usage: { output: Math.min(maxTokens, 9000) } }),
    })
    const config = p.save({ plannerBudget: { [unit]: limit } })
    const { code, json } = await p.muster('run', 'Make a file', '--json', '--config', config)
    expect([code, json.error.code]).toEqual([1, 'planner_budget_exhausted'])
    expect(spentBy(p.model.requests)).toBeGreaterThan(0.7 * limit)
    expect(spentBy(p.model.requests)).toBeLessThanOrEqual(limit)
  })
})

describe('in the headless profile', () => {
  const headless = (p, line) =>
    p.node(dsh, '--profile', 'headless', '--patch', p.save(musterPatch), line).ended

  test('the turns of /agent-swarm only read', async () => {
    const p = await project({ script })
    const { code, stderr } = await headless(p, '/agent-swarm Make a file')
    expect(code, stderr).toBe(0)
    await expectUntouched(p)
    // The pinned host has settled its first request's context by the time that Muster sees the command.
    expect(p.asked('primary')[isPinned ? 1 : 0].raw).toContain('this turn: read-only')
  })

  test("the user's own turn keeps its rights, and the turn that tells it of the end has none", async () => {
    const primary = (request) =>
      request.raw.includes('It is complete')
        ? steps(request, bash('touch late'))
        : steps(request, bash('touch mine'), call('swarm_launch', plan))
    const p = await project({ script: by({ primary }) })
    expect((await headless(p, 'Make a file, then have a team make another')).code).toBe(0)
    expect(git(p.root, 'status', '--porcelain')).toBe('?? mine')
    expect(p.asked('primary').at(-1).lastResult).toContain('[read_only]')
  })
})
