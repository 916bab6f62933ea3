// Whole missions through the built CLI, in the real host, with a scripted model.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { Needs } from '../schemas/task-graph.ts'
import { root } from '../tools/dev/checkout.ts'
import { call, say, type Exchange, type Script } from '../tools/scripted-model.ts'
import { idealMs, seeded, shapes } from './graphs.ts'
import { atMost, median, milliseconds, repeat, spread, type Row } from './measure.ts'
import { diligentTeam, withProject, type Project } from './project.ts'

interface Team {
  needs: Needs
  members: number
  /** How long the model takes over each of a task's two work requests, and over its review. */
  delays?: (task: number) => [work: number, review: number]
}

const filesPerTask = 20
const goal = 'Write files'

function withTeam<Value>({ needs, members, delays }: Team, use: (project: Project) => Promise<Value>) {
  const tasks = needs.map((list, task) => ({
    id: `t${task}`,
    objective: `Write the files of t${task}`,
    needs: list.map((need) => `t${need}`),
    checks: [`test -f t${task}/1`],
  }))
  const team = diligentTeam(
    (task) =>
      `mkdir ${task}; for i in {1..${filesPerTask}}; do printf "${task} $i %s\\n" {1..30} > ${task}/$i; done`,
    delays && ((task) => delays(Number(task.slice(1)))),
  )
  const script: Script = (request) => {
    if (request.role === 'work' || request.role === 'review') return team(request)
    return request.lastMessage.includes('swarm_launch')
      ? call('swarm_launch', { goal, members, tasks })
      : say('Done.')
  }
  return withProject({ script }, use)
}

const prefixBytes = ({ toolSpecs, system }: Exchange) => Buffer.byteLength(JSON.stringify(toolSpecs) + system)

async function scheduleRows(): Promise<Row[]> {
  const needs = shapes.random(20)
  const random = seeded(8)
  const delays = needs.map((): [number, number] => [2000 + random(3000), 2000 + random(2000)])
  const ideal = idealMs(
    needs,
    delays.map(([work, review]) => [2 * work, review]),
    8,
  )
  return withTeam({ needs, members: 8, delays: (task) => delays[task] ?? [0, 0] }, async (bench) => {
    const times = await repeat(3, async () => (await bench.run(goal)).minutes * 60)
    const primary = bench.requests.filter(({ role }) => role === 'primary').length / times.length
    const member = Math.max(...bench.requests.filter(({ role }) => role !== 'primary').map(prefixBytes))

    const patch = join(bench.home, 'patch.yml')
    writeFileSync(
      patch,
      JSON.stringify([
        { insert: [{ id: 'muster', name: pathToFileURL(join(root, 'dist/plugin.js')).href }] },
      ]),
    )
    const headless = async (...flags: string[]) => {
      await bench.dsh('--profile', 'headless', ...flags, 'Hello')
      return bench.requests.at(-1)!
    }
    const [stock, ours] = [await headless(), await headless('--patch', patch)]
    if (ours.role !== 'primary') throw new Error('Muster did not load.')
    return [
      atMost(
        'Mission time with 8 members',
        (median(times) * 1000) / ideal,
        1.15,
        'times the ideal schedule',
        `${spread(times, 1)} s against ${(ideal / 1000).toFixed(1)} s, for 20 tasks in a random graph at 2 to 5 s a request`,
      ),
      atMost(
        "Tools and system prompt in a member's request",
        member,
        15_000,
        'bytes',
        `Stock DSH sends ${prefixBytes(stock)}`,
      ),
      atMost(
        "Added to each of the primary's requests",
        ours.bytes - stock.bytes,
        4800,
        'bytes',
        `A request of ${ours.bytes} bytes with Muster, ${stock.bytes} without`,
      ),
      atMost(
        'Primary requests for a clean mission of 20 tasks',
        primary,
        1,
        'requests',
        'From the launch call on',
      ),
    ]
  })
}

/** The median time of each command on a finished mission. */
async function commandTimes({ muster }: Project): Promise<Map<string, number>> {
  const commands = [
    'list',
    'status',
    'diff',
    'report',
    'audit',
    'watch',
    'try -- true',
    'apply --branch NAME',
    'apply',
    'undo',
    'clean',
  ]
  const rounds = await repeat(3, (round) =>
    repeat(commands.length, (place) =>
      milliseconds(() => muster(...commands[place]!.replace('NAME', `b${round}`).split(' '))),
    ),
  )
  return new Map(commands.map((command, place) => [command, median(rounds.map((times) => times[place]!))]))
}

/** Each request takes long enough for all 64 to be at work together. */
const manyMembers = (timesCommands: boolean) =>
  withTeam({ needs: shapes.apart(64), members: 64, delays: () => [5000, 1000] }, async (bench) => {
    const probe = { id: 'loop-probe', name: new URL('loop-probe.ts', import.meta.url).href }
    mkdirSync(bench.dshHome)
    writeFileSync(join(bench.dshHome, 'cordis.patch.yml'), JSON.stringify([{ insert: [probe] }]))
    const { minutes } = await bench.run(goal)
    const firstReview = bench.requests.findIndex(({ role }) => role === 'review')
    const together = new Set(bench.requests.slice(0, firstReview).map(({ task }) => task)).size - 1
    const loop = JSON.parse(readFileSync(join(bench.home, 'loop.json'), 'utf8')) as Record<
      'p99' | 'worst' | 'megabytes',
      number
    >
    return {
      ...loop,
      together,
      seconds: minutes * 60,
      commands: timesCommands ? await commandTimes(bench) : undefined,
    }
  })

async function sizeRows(): Promise<Row[]> {
  const usual = await withTeam({ needs: shapes.apart(6), members: 3 }, (bench) =>
    bench.run(goal).then(() => commandTimes(bench)),
  )
  const runs = await repeat(3, (round) => manyMembers(round === 0))
  const all = (figure: Exclude<keyof (typeof runs)[number], 'commands'>) => runs.map((run) => run[figure])
  const large = runs[0]!.commands!
  const times = [...large].map(
    ([command, ms]) => `${command} ${usual.get(command)!.toFixed(0)} → ${ms.toFixed(0)}`,
  )
  return [
    atMost(
      'Event-loop delay at p99 with 64 members',
      median(all('p99')),
      50,
      'ms',
      `${spread(all('p99'))} in 3 missions. ${spread(all('together'))} began before the first review; completed in ${spread(all('seconds'), 1)} s; worst delay ${spread(all('worst'))} ms; peak memory ${spread(all('megabytes'))} MB`,
    ),
    atMost(
      `Slowest command on a mission of 64 tasks and ${64 * filesPerTask} files`,
      Math.max(...large.values()),
      1000,
      'ms',
      `ms, from 6 tasks to 64: ${times.join(', ')}`,
    ),
  ]
}

export const missionRows = async (): Promise<Row[]> => [...(await scheduleRows()), ...(await sizeRows())]
