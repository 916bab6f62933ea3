// The same mission of independent tasks in Muster and in Bernstein, its closest peer.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { makeSample } from '../tools/sample.ts'
import { atLeast, exec, inScratch, median, milliseconds, range, repeat, spread, type Row } from './measure.ts'
import { install, runBernstein, version } from './peers/bernstein/run.ts'
import { diligentTeam, withProject } from './project.ts'

const tasks = range(12).map((task) => `t${task}`)
const runs = 3

const fileOf = (task: string) => `src/${task}.txt`
const editOf = (task: string, seconds: number) => `sleep ${seconds}; echo ${task} > ${fileOf(task)}`
const suiteOf = (seconds: number) => `sleep ${seconds} && test -s src/search.js`

async function verify(side: string, read: (file: string) => string | Promise<string>): Promise<void> {
  for (const task of tasks)
    if ((await read(fileOf(task))) !== `${task}\n`)
      throw new Error(`${side}'s result lacks the change of ${task}.`)
}

/** Includes `apply`, since Bernstein merges into the user's checkout. */
function timeMuster(seconds: number): Promise<number> {
  const script = diligentTeam(
    (task) => editOf(task, seconds),
    () => [0, seconds * 1000],
  )
  const plan = {
    goal: 'Write files',
    members: tasks.length,
    checks: [suiteOf(seconds)],
    tasks: tasks.map((id) => ({ id, objective: `Write ${fileOf(id)}` })),
  }
  return withProject({ script, config: { parallelChecks: tasks.length } }, async (project) => {
    const ms = await milliseconds(() => project.run(plan).then(() => project.muster('apply')))
    await verify('Muster', (file) => readFileSync(join(project.cwd, file), 'utf8'))
    return ms
  })
}

const timeBernstein = (seconds: number): Promise<number> =>
  inScratch(async (directory) => {
    const cwd = join(directory, 'project')
    makeSample(cwd)
    const ms = await runBernstein(cwd, join(directory, 'home'), {
      edits: new Map(tasks.map((task) => [task, editOf(task, seconds)])),
      suite: suiteOf(seconds),
      reviewSeconds: seconds,
      // Its best case is to look just after the last agent ends. If it finds only some, it checks
      // those before it looks again, and that costs a further round.
      tickSeconds: Math.max(1, Math.ceil(1.2 * seconds)),
    })
    await verify('Bernstein', async (file) => (await exec('git', ['show', `HEAD:${file}`], { cwd })).stdout)
    return ms
  })

async function compare(name: string, seconds: number): Promise<Row> {
  const rounds = await repeat(runs, async () => ({
    ours: (await timeMuster(seconds)) / 1000,
    theirs: (await timeBernstein(seconds)) / 1000,
  }))
  const [ours, theirs] = [rounds.map((round) => round.ours), rounds.map((round) => round.theirs)]
  return atLeast(
    name,
    median(theirs) / median(ours),
    2,
    'times as fast',
    `Muster ${spread(ours, 1)} s to the end of apply, Bernstein ${version} ${spread(theirs, 1)} s to its last merge; ${runs} alternating runs with ${tasks.length} scripted agents, and ${seconds} s each to write, check and review`,
  )
}

export async function bernsteinRows(): Promise<Row[]> {
  install()
  const name = `A mission of ${tasks.length} tasks beside Bernstein`
  return [await compare(name, 10), await compare(`${name}, with work that takes no time`, 0)]
}
