// How much a mission compiles, in cold builds. Each run of the test command reports its own output and CPU time.
import { once } from 'node:events'
import { createServer, type AddressInfo } from 'node:net'
import { dirname, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { compiledProjects, unitsIn, type CompiledProject } from '../tools/compiled-projects.ts'
import { found } from '../tools/programs.ts'
import { makeRepository } from '../tools/sample.ts'
import { bash, call, type Script } from '../tools/scripted-model.ts'
import { atMost, exec, median, range, repeat, spread, type Row } from './measure.ts'
import { withProject } from './project.ts'

const target = 4.5
const rounds = 3
const parts = range(23).map((at) => `part${at}`)
const edited = parts.slice(0, 6)

const team =
  (project: CompiledProject, check: string): Script =>
  ({ role, task, step }) => {
    if (role === 'review') return call('swarm_verify', { verdict: 'accept', reason: 'Read.' })
    const source = project.sourceOf(task)
    const edit = `sed 's/+ 2/+ 1 + 1/' ${source} > $TMPDIR/edited && cat $TMPDIR/edited > ${source}`
    if (step === 0) return bash(edit)
    return step === 1
      ? call('bash', { command: check, timeoutMs: 600_000 })
      : call('swarm_submit', { summary: 'Done.' })
  }

const sum = (values: readonly number[]): number => values.reduce((all, value) => all + value, 0)

/** From the last line of bash's `times`, which is about its children. */
const cpuSecondsIn = (report: string): number =>
  sum([...report.matchAll(/(\d+)m([\d.]+)s/g)].slice(-2).map(([, m, s]) => 60 * Number(m) + Number(s)))

async function measure(project: CompiledProject) {
  const reports: Promise<string>[] = []
  const server = createServer((socket) => reports.push(text(socket)))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as AddressInfo
  const check = `out=$(exec 2>&1; ${project.check}); code=$?; { echo "$out"; times; } > /dev/tcp/127.0.0.1/${port}; echo "$out"; exit $code`
  const make = async (cwd: string) => {
    makeRepository(cwd, project.files(parts))
    // The user's own build, from nothing, is the unit.
    const env = { ...process.env, GOCACHE: join(dirname(cwd), 'go-build') }
    await exec('bash', ['--norc', '-c', check], { cwd, env })
  }
  const tasks = edited.map((id) => ({ id, objective: `Spell out the term of ${id}`, checks: [check] }))
  await withProject({ script: team(project, check), make }, (muster) =>
    muster.run({ goal: 'Spell out six terms', tasks }),
  ).finally(() => server.close())
  const [cold = '', ...runs] = await Promise.all(reports)
  const inColdBuilds = (count: (report: string) => number) => sum(runs.map(count)) / count(cold)
  return {
    units: unitsIn(cold, project),
    runs: runs.length,
    compiled: inColdBuilds((report) => unitsIn(report, project)),
    own: inColdBuilds((report) => unitsIn(report.replace(/^.*\/compile .* -std .*$/gm, ''), project)),
    cpu: inColdBuilds(cpuSecondsIn),
  }
}

export async function buildRows(names = Object.keys(compiledProjects), times = rounds): Promise<Row[]> {
  const rows: Row[] = []
  for (const [name, project] of Object.entries(compiledProjects)) {
    if (!names.includes(name)) continue
    const title = `Compiling in a mission of 6 tasks: ${name}`
    const missing = project.programs.filter((program) => !found(program))
    if (missing.length > 0) {
      rows.push(
        atMost(title, NaN, target, 'cold builds', `Not measured: this machine lacks ${missing.join(', ')}.`),
      )
      continue
    }
    const results = await repeat(times, () => measure(project))
    const all = (key: keyof (typeof results)[number]) => results.map((result) => result[key])
    const standard =
      name === 'Go' ? `, the standard library's included (without them: ${spread(all('own'), 1)})` : ''
    const detail = `${spread(all('compiled'), 2)} in ${times} missions on a scripted model, by units compiled${standard}; a cold build has ${median(all('units'))}. Of 24 modules, 23 depend on one, and each task edits one of the 23. The command ran ${spread(all('runs'))} times, members' runs included, and with its tests took ${spread(all('cpu'), 1)} times the CPU of a cold run.`
    rows.push(atMost(title, median(all('compiled')), target, 'cold builds', detail))
  }
  return rows
}
