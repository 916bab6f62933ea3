import { join } from 'node:path'
import { expect, test } from 'vitest'
import { root } from '../../tools/dev/checkout.ts'
import { bash, call, say } from '../../tools/scripted-model.ts'
import { accept, project, steps, submit } from '../support/project.ts'
import { scratch } from '../support/scratch.ts'

test('the live run starts only when asked, and tells success from a wrong result and from none', async () => {
  const p = await project({
    env: { XDG_CACHE_HOME: scratch() },
    script(request) {
      const { role, lastMessage } = request
      if (role === 'work') return steps(request, bash('echo It lists every title. > REPORT.md'), submit())
      if (role === 'review')
        return steps(request, bash('cat REPORT.md'), accept({ claims: ['It is there.'] }))
      const tasks = [{ id: 'report', objective: 'Write REPORT.md', kind: 'research' }]
      return /regression test|empty query/.test(lastMessage)
        ? call('swarm_launch', { goal: 'Report', tasks })
        : say('No.')
    },
  })
  const live = (...args) => p.node(join(root, 'tools/live.ts'), ...args).ended
  expect(await live()).toMatchObject({ code: 2 })
  expect(p.model.requests).toEqual([])
  const { code, stdout } = await live('--yes')
  expect(code).toBe(1)
  expect(stdout).toMatch(
    /^given plan: blocked, .*\nbug fix: completed, but wrong, .*\nfeature: not launched, .*\nreport: success, \d+ s, members: .* in \d requests; planner: .* in 2 requests\n/,
  )
})

test('the demo runs parallel tasks, a dependency and a rework, and applies them', async () => {
  const p = await project({ env: { DEEPSEEK_API_KEY: '' } })
  const { code, stdout, stderr } = await p.node(join(root, 'tools/demo.ts')).ended
  expect(code, stderr).toBe(0)
  expect(stderr).toContain('a scripted one')
  expect(stdout).toMatch(/highlight: accepted.*1 rework[^]*Applied 6 files[^]*pass 4/)
})
