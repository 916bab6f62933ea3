// `muster apply` and `muster undo` through the built CLI, beside Git's checkout of the same change.
import { createHash } from 'node:crypto'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { quote } from 'shell-quote'
import { atMost, exec, median, milliseconds, range, repeat, spread, type Row } from './measure.ts'
import { diligentTeam, withProject, type Project } from './project.ts'

const gitSettings = ['user.name=Bench', 'user.email=bench@localhost', 'commit.gpgsign=false', 'gc.auto=0']
const git = async (cwd: string, ...args: string[]): Promise<string> =>
  (await exec('git', [...gitSettings.flatMap((setting) => ['-c', setting]), ...args], { cwd })).stdout

type Side = 'before' | 'after'

/** Of every five files, one is added, two are changed, one is deleted and one stays. Ten share a folder. */
function writeSide(directory: string, changes: number, side: Side): void {
  for (const file of range((changes * 5) / 4)) {
    const fate = (['added', 'changed', 'changed', 'deleted', 'kept'] as const)[file % 5]
    if (fate === (side === 'before' ? 'added' : 'deleted')) continue
    const folder = Math.floor(file / 10)
    const path = join(directory, `packages/p${folder % 50}/src/d${folder}/f${file}.ts`)
    const text = createHash('shake128', { outputLength: 14 * (10 + (file % 80)) })
      .update(String(file))
      .digest('hex')
      .replace(/(.{14})(.{14})/g, 'export const v$1 = await lookUp(registry, "$2")\n')
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, side === 'after' && fate === 'changed' ? `${text}// Changed\n` : text)
  }
}

/** A project with a completed mission that changes so many files. The branch `result` holds it too. */
export function withResult<Value>(changes: number, use: (project: Project) => Promise<Value>) {
  let written = ''
  async function make(cwd: string) {
    written = join(dirname(cwd), 'after')
    writeSide(cwd, changes, 'before')
    writeSide(written, changes, 'after')
    for (const step of ['init -q -b main', 'add -A', 'commit -qm Start', 'gc -q'])
      await git(cwd, ...step.split(' '))
  }
  const script = diligentTeam(() => `rm -r packages && cp -R ${quote([join(written, 'packages')])} .`)
  return withProject({ script, make }, async (project) => {
    const checks = ['test -f packages/p0/src/d0/f0.ts']
    await project.run({ goal: 'Change files', tasks: [{ id: 'change', objective: 'Change files', checks }] })
    await project.muster('apply', '--branch', 'result')
    return use(project)
  })
}

/** One round, in seconds. Each command starts with nothing left to sync, and with Git's index up to date. */
async function timeRound(project: Project, changes: number) {
  const { cwd } = project
  async function seconds(job: () => Promise<unknown>): Promise<number> {
    await git(cwd, 'update-index', '-q', '--refresh').catch(() => 'Files differ, as they do after apply.')
    await exec('sync')
    return (await milliseconds(job)) / 1000
  }
  async function muster(command: string): Promise<void> {
    const written = JSON.parse(await project.muster(command, '--json')) as { changes: unknown[] }
    if (written.changes.length !== changes) throw new Error(`${command} left files out.`)
  }
  async function checkOut(branch: string): Promise<void> {
    await git(cwd, 'checkout', '-q', branch)
    await exec('sync', process.platform === 'linux' ? ['-f', cwd] : [])
  }
  const [apply, undo] = [await seconds(() => muster('apply')), await seconds(() => muster('undo'))]
  if (await git(cwd, 'status', '--porcelain')) throw new Error('undo left changes.')
  return {
    apply: { ours: apply, gits: await seconds(() => checkOut('result')) },
    undo: { ours: undo, gits: await seconds(() => checkOut('main')) },
  }
}

async function timings(changes: number, rounds: number) {
  const all = await withResult(changes, (project) => repeat(rounds, () => timeRound(project, changes)))
  return (['apply', 'undo'] as const).map((command) => {
    const ours = all.map((round) => round[command].ours)
    const gits = all.map((round) => round[command].gits)
    return {
      name: `muster ${command} of ${changes.toLocaleString('en')} files`,
      seconds: median(ours),
      ratio: median(ours) / median(gits),
      detail:
        `s, over ${rounds} rounds: ${spread(ours, 2)} against ${spread(gits, 2)} for git checkout and one sync. ` +
        `Half of the files are changed, a quarter added and a quarter deleted, in ${changes / 8} folders.`,
    }
  })
}

export async function deliveryRows(): Promise<Row[]> {
  const [usual, large] = [await timings(1280, 7), await timings(50_000, 3)]
  return [
    ...usual.map(({ name, seconds, detail }) => atMost(name, seconds, 1, 's', detail)),
    ...large.map(({ name, ratio, detail }) => atMost(name, ratio, 3, "times Git's checkout", detail)),
  ]
}
