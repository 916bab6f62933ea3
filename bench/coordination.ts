import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { atLeast, atMost, exec, inScratch, median, repeat, spread, type Row } from './measure.ts'

interface Run {
  ms: number
  /** Until the first piece of work. */
  firstMs: number
  cpuMs: number
  bytes: number
}

const size = 1000
const rounds = 3
const muster = join(import.meta.dirname, 'coordinate.ts')

/** Nothing of the benchmark may be traced to a service. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^LANG(SMITH|CHAIN)_/.test(name)),
)

const node = async (...args: string[]) =>
  JSON.parse((await exec(process.execPath, args, { env })).stdout) as Run

const run = (script: string, mode: string, tasks: number, shape = 'apart') =>
  inScratch((directory) => node(script, directory, mode, String(tasks), shape))

const resume = (script: string) =>
  inScratch(async (directory) => {
    const signal = await node(script, directory, 'crash', String(size)).catch(
      (error: { signal?: string }) => error.signal,
    )
    if (signal !== 'SIGKILL') throw new Error(`${script} was not killed half way.`)
    return node(script, directory, 'resume', String(size))
  })

async function againstLangGraph(peers: string): Promise<Row[]> {
  cpSync(join(import.meta.dirname, 'peers'), peers, { recursive: true })
  await exec('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd: peers })
  const langGraph = join(peers, 'langgraph.js')
  const sideBySide = async (measure: (script: string) => Promise<Run>) => {
    const pairs = await repeat(rounds, async () => [await measure(muster), await measure(langGraph)] as const)
    return (figure: (each: Run) => number, digits?: number) => {
      const [ours, theirs] = [pairs.map(([each]) => figure(each)), pairs.map(([, each]) => figure(each))]
      return {
        ratio: median(ours) / median(theirs),
        text: `Muster ${spread(ours, digits)}, LangGraph.js ${spread(theirs, digits)}`,
      }
    }
  }
  const whole = await sideBySide((script) => run(script, 'run', size))
  const resumed = await sideBySide(resume)
  const rate = whole(({ ms }) => (size * 1000) / ms)
  const cpu = whole(({ cpuMs }) => cpuMs / size, 2)
  const [rest, first] = [resumed(({ ms }) => ms), resumed(({ firstMs }) => firstMs)]
  return [
    atLeast(
      'Durable coordination of 1,000 tasks',
      rate.ratio,
      5,
      "times LangGraph.js's throughput",
      `Tasks/s: ${rate.text}`,
    ),
    atMost('CPU for each of those tasks', cpu.ratio, 0.333, "of LangGraph.js's", `ms: ${cpu.text}`),
    atLeast(
      'Resuming a half-done mission of 1,000 tasks',
      1 / rest.ratio,
      2,
      'times faster',
      `ms to finish: ${rest.text}. To the first work: ${first.text}`,
    ),
  ]
}

async function growth(shape: string): Promise<Row[]> {
  const [small, large] = [
    await repeat(rounds, () => run(muster, 'warm', 100, shape)),
    await repeat(rounds, () => run(muster, 'warm', 10_000, shape)),
  ]
  const row = (what: string, unit: string, figure: (each: Run) => number, digits: number) => {
    const [few, many] = [small.map((each) => figure(each) / 100), large.map((each) => figure(each) / 10_000)]
    const detail = `${unit} for each task: ${spread(few, digits)} at 100, ${spread(many, digits)} at 10,000`
    return atMost(
      `Growth in ${what} from 100 to 10,000 tasks, ${shape}`,
      median(many) / median(few),
      1.5,
      'times',
      detail,
    )
  }
  return [row('time', 'ms', ({ ms }) => ms, 2), row('store size', 'Bytes', ({ bytes }) => bytes, 0)]
}

export const coordinationRows = async (): Promise<Row[]> => [
  ...(await inScratch(againstLangGraph)),
  ...(await growth('chain')),
  ...(await growth('fan')),
  ...(await growth('random')),
]
