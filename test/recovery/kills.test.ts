// Kills missions at seeded moments. MUSTER_KILLS sets how often, and MUSTER_SEED picks other moments.
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { bash, call } from '../../tools/scripted-model.ts'
import { project, reject, steps, submit } from '../support/project.ts'
import { git } from '../support/repository.ts'
import { hostOf } from './support.ts'

const killCount = Number(process.env.MUSTER_KILLS ?? 5)
const seed = Number(process.env.MUSTER_SEED ?? 1)

const faults = await fc.sample(
  fc.record({
    /** Lines of progress and model requests to let pass. A line comes between a commit and its effects. */
    events: fc.noBias(fc.integer({ min: 1, max: 20 })),
    delayMs: fc.oneof(fc.constant(0), fc.noBias(fc.nat(150))),
    victim: fc.constantFrom('cli', 'host', 'host and its Git'),
    afterwards: fc.constantFrom(undefined, undefined, undefined, 'clean', 'pause'),
  }),
  { seed, numRuns: killCount },
)

/** `a` and `b` write to one file, so one of them meets a conflict. `c` is rejected once. */
const fileOf = (task: string) => `${task.replace(/-[ab]$/, '-ab')}.txt`

function planOf(mission: number) {
  const task = (name: string, needs: string[] = []) => ({
    id: `m${mission}-${name}`,
    objective: `m${mission}-${name} adds lines`,
    checks: [`test -s ${fileOf(`m${mission}-${name}`)}`],
    needs: needs.map((need) => `m${mission}-${need}`),
  })
  return {
    goal: 'Add lines',
    checks: ['test -f README.md'],
    budget: { tokens: 1e9, steps: 1e4 },
    tasks: [task('a'), task('b'), { ...task('c', ['a']), kind: 'research' }], // So that the primary is woken at the end.
  }
}

test(`missions survive ${killCount} kills`, { timeout: 180_000 + killCount * 60_000 }, async () => {
  /** Lines that an author has seen itself write. */
  const written = new Map<string, string>()
  const rejected = new Set()
  let lines = 0
  let mission = 0
  let onEvent = () => {}
  const p = await project({
    script(request) {
      onEvent()
      const { role, task, lastResult, lastMessage } = request
      if (role === 'primary')
        return lastMessage.includes('Plan the lines') ? call('swarm_launch', planOf(mission)) : undefined
      if (role === 'review')
        return task.endsWith('c') && !rejected.has(task) && rejected.add(task) ? reject('More.') : undefined
      const [seen] = /line-\d+/.exec(lastResult) ?? []
      if (seen) written.set(seen, fileOf(task))
      const file = fileOf(task)
      // Renamed into place, since a kill may cut a member's own write short.
      const write = `{ grep -v '^[<=>]' ${file}; echo line-${++lines}; } > .git/next; mv .git/next ${file}; tail -1 ${file}`
      return steps(request, bash(write), submit())
    },
  })

  /** Lets the run go on until its fault is due. False if it ended first. */
  async function strike(run, { events, delayMs, victim }): Promise<boolean> {
    const due = Promise.withResolvers()
    let host: number | undefined
    onEvent = () => {
      if (!run.output.stderr.includes('Mission m-') || run.child.exitCode !== null) return
      try {
        host ??= hostOf(run)
      } catch {
        return // It had next to nothing left to do, and has ended.
      }
      if (--events === 0) due.resolve(delayMs && sleep(delayMs))
    }
    run.child.stderr.on('data', onEvent)
    await Promise.race([due.promise, run.ended])
    run.child.stderr.off('data', onEvent)
    onEvent = () => {}
    try {
      if (host && run.child.exitCode === null)
        process.kill({ cli: run.child.pid, host }[victim] ?? -host, 'SIGKILL')
    } catch (error) {
      if (error.code !== 'ESRCH') throw error
    }
    return [null, 137].includes((await run.ended).code)
  }

  const left = [...faults]
  while (left.length > 0) {
    const hasPrimary = ++mission % 2 === 1
    let run = hasPrimary
      ? p.start('run', 'Plan the lines', '--json', '--apply')
      : p.begin(planOf(mission), '--apply')
    while (left.length > 0 && (await strike(run, left[0]))) {
      const { afterwards } = left.shift()
      const tidied = afterwards && (await p.muster(afterwards))
      expect(tidied?.code ? tidied.stdout + tidied.stderr : '').toMatch(/^$|the mission is completed/)
      run = p.start('resume', '--json', '--apply')
    }
    const { code, json, stderr } = await run.ended
    expect(code, stderr).toBe(0)
    expect(json).toMatchObject({ state: 'completed', notices: [], delivery: { how: 'applied' } })

    expect(written.size).toBeGreaterThan(2)
    for (const [line, file] of written)
      expect(
        p
          .read(file)
          .split('\n')
          .filter((each) => each === line),
        `${file}\n${stderr}`,
      ).toEqual([line])
    written.clear()
    await p.muster('apply', '--branch', json.id)
    expect(
      git(p.root, 'log', '--format=%s', json.id)
        .match(new RegExp(`^m${mission}-.`, 'gm'))
        .sort(),
    ).toEqual(planOf(mission).tasks.map(({ id }) => id))
    const told = p.asked('primary').at(-1).lastMessage
    expect(told.includes(json.id) && told.includes('It is complete')).toBe(hasPrimary)
    const [repository] = readdirSync(join(p.home, 'repositories'))
    expect(readdirSync(join(p.home, 'repositories', repository, 'work'))).toEqual([])
    if (process.env.MUSTER_KILLS) console.log(`${mission} missions, ${killCount - left.length} kills`)
  }
})
