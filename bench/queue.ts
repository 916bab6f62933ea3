// Missions whose checks are slow, or whose tasks collide. The suite only waits, so the machine's cores matter little.
import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { makeSample } from '../tools/sample.ts'
import { atMost, inScratch, median, range, repeat, spread, type Row } from './measure.ts'
import { diligentTeam, withProject, type Project } from './project.ts'

const step = 10
/** Writing, the check, the review and the final check, one after another. */
const oneWay = 4 * step
const members = 12

const tasksOf = (count: number) =>
  range(count).map((task) => ({ id: `t${task}`, objective: `Write t${task}` }))
const assignments = ({ requests }: Project, role: string) =>
  requests.filter((request) => request.role === role && request.step === 0).length

interface Load {
  tasks: number
  slots: number
  /** These pass alone and fail together, until one of them is written again. */
  clashing?: string[]
}

/** The suite logs each start itself, so a run that is cut short counts too. */
const slowMission = ({ tasks, slots, clashing = [] }: Load) =>
  inScratch((logs) => {
    const log = join(logs, 'runs')
    const suite = `echo >> '${log}'; sleep ${step}; [ "$(cat ./*.txt 2>/dev/null | grep -c clash)" -lt 2 ] || ! echo 'FAIL: two of them clash'`
    const script = diligentTeam(
      (task, assignment) =>
        `echo ${clashing.includes(task) && !assignment.includes('came back') ? 'clash' : 'fine'} > ${task}.txt`,
      () => [step * 500, step * 1000],
    )
    return withProject(
      { script, config: { parallelChecks: slots, writablePaths: [logs] } },
      async (project) => {
        const { minutes } = await project.run({
          goal: 'Write',
          members,
          checks: [suite],
          tasks: tasksOf(tasks),
        })
        const sentBack = assignments(project, 'work') - tasks
        return { seconds: minutes * 60, runs: readFileSync(log, 'utf8').length, sentBack }
      },
    )
  })

/**
 * No schedule is shorter. The slots must check every task after it is written, and then the result. The members must
 * write and review every task, while the result is checked.
 */
const bestSeconds = ({ tasks, slots }: Load) =>
  step * Math.max(2 + Math.ceil(tasks / slots), Math.ceil((2 * tasks) / members))

async function measured(load: Load, rounds: number) {
  const missions = await repeat(rounds, () => slowMission(load))
  const all = (figure: 'seconds' | 'runs' | 'sentBack') => missions.map((each) => each[figure])
  const detail = `Seconds: ${spread(all('seconds'), 1)}. Runs of the suite: ${spread(all('runs'))}. Missions: ${rounds}`
  return { all, detail, seconds: median(all('seconds')) }
}

async function slowRows(): Promise<Row[]> {
  const plain = await measured({ tasks: 12, slots: 12 }, 3)
  const clash = await measured({ tasks: 12, slots: 12, clashing: ['t3', 't8'] }, 3)
  const unit = `times the ${oneWay} s of one task's way`
  const rows = [
    atMost('12 tasks with a suite of 10 s', plain.seconds / oneWay, 1.25, unit, plain.detail),
    atMost('Runs of the suite for those', Math.max(...plain.all('runs')), 18, 'runs', plain.detail),
    atMost('The same with two tasks that fail together', clash.seconds / oneWay, 2, unit, clash.detail),
    atMost('Tasks that go back for that', Math.max(...clash.all('sentBack')), 1, 'tasks', clash.detail),
  ]
  for (const [load, rounds] of [
    [{ tasks: 12, slots: 2 }, 3],
    [{ tasks: 100, slots: 12 }, 1],
    [{ tasks: 100, slots: 2 }, 1],
  ] as const) {
    const { seconds, detail } = await measured(load, rounds)
    const name = `${load.tasks} such tasks with ${load.slots} check slots`
    const best = bestSeconds(load)
    rows.push(atMost(name, seconds / best, 1.25, 'times the best schedule', `${detail}. Best: ${best} s`))
  }
  return rows
}

async function changelogRow(): Promise<Row> {
  const tasks = tasksOf(6)
  const script = diligentTeam((task, assignment) =>
    assignment.includes('came back')
      ? "sed -i -E '/^(<<<<<<<|=======|>>>>>>>)/d' CHANGES"
      : `echo ${task} >> CHANGES`,
  )
  const make = (root: string) => {
    makeSample(root)
    writeFileSync(join(root, 'CHANGES'), 'start\n')
  }
  return withProject({ script, make }, async (project) => {
    await project.run({ goal: 'Note changes', members: 6, checks: ['! grep "^<<" CHANGES'], tasks })
    await project.muster('apply')
    const lines = readFileSync(join(project.cwd, 'CHANGES'), 'utf8').trim().split('\n').sort()
    if (lines.join() !== ['start', ...tasks.map(({ id }) => id)].join())
      throw new Error(`Landed: ${lines.join()}`)
    const detail = `All landed with no decision, after ${assignments(project, 'review')} reviews`
    return atMost(
      '6 tasks that add to one changelog',
      assignments(project, 'work'),
      11,
      'rounds of writing',
      detail,
    )
  })
}

/** The CPU of all that this process has waited for, which takes in the CLI, its host and their commands. */
const childSeconds = () =>
  readFileSync('/proc/self/stat', 'utf8')
    .split(') ')[1]!
    .split(' ')
    .slice(13, 15)
    .reduce((sum, ticks) => sum + Number(ticks), 0) / Number(execFileSync('getconf', ['CLK_TCK']))

function cpuSeconds(count: number): Promise<number> {
  const tasks = tasksOf(count).map((task) => ({ ...task, checks: [`sh ${task.id}.sh`] }))
  const make = (root: string) => {
    makeSample(root)
    for (const { id } of tasks) {
      writeFileSync(join(root, `${id}.txt`), 'open\n')
      writeFileSync(join(root, `${id}.sh`), `grep -q done ${id}.txt\n`)
    }
  }
  return withProject({ script: diligentTeam((task) => `echo done > ${task}.txt`), make }, async (project) => {
    const before = childSeconds()
    await project.run({ goal: 'Write', members: 4, tasks })
    return childSeconds() - before
  })
}

async function growthRow(): Promise<Row> {
  // The host's start would weigh on a small mission, and hide the growth.
  const first = median(await repeat(3, () => cpuSeconds(1)))
  const perTask = async (count: number) => ((await cpuSeconds(count)) - first) / (count - 1)
  const [few, many] = [await repeat(3, () => perTask(10)), await perTask(200)]
  const detail = `Seconds for each task after the first, which takes ${first.toFixed(1)}: ${spread(few, 2)} at 10, ${many.toFixed(2)} at 200. Each has a check script of its own`
  return atMost('Growth in CPU for each task from 10 to 200 tasks', many / median(few), 1.3, 'times', detail)
}

export const queueRows = async (): Promise<Row[]> => [...(await slowRows()), await changelogRow()]
export const growthRows = async (): Promise<Row[]> => [await growthRow()]
