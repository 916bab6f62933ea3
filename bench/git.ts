import { createHash } from 'node:crypto'
import { appendFileSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { availableParallelism, homedir } from 'node:os'
import { dirname, join } from 'node:path'
import pLimit from 'p-limit'
import { LocalExecutor } from '../actors/runtime/local-executor.ts'
import { gitRepositories } from '../adapters/git/index.ts'
import { atLeast, exec, median, range, repeat, spread, type Row } from './measure.ts'

const sourceFiles = 8000
const dependencyFiles = 20_000
const taskCount = 20
const memberCount = 3
const rounds = 3
const targetRatio = 4

const gitSettings = [
  'user.name=Bench',
  'user.email=bench@localhost',
  'commit.gpgsign=false',
  'gc.auto=0',
  'core.fsync=committed',
  'core.fsyncMethod=batch',
]
const git = async (cwd: string, ...args: string[]): Promise<string> =>
  (await exec('git', [...gitSettings.flatMap((setting) => ['-c', setting]), ...args], { cwd })).stdout.trim()

const sourcePath = (file: number): string => `packages/p${file % 50}/src/d${file % 1150}/f${file}.ts`

/** Shaped like DeepSeek Harness, whose 7,807 files lie in 1,253 folders, hold 50 MB and compress to 14 MB. */
function generate(root: string, count: number, pathOf: (file: number) => string): void {
  for (const file of range(count)) {
    const path = join(root, pathOf(file))
    const lines = 10 + (file % 156)
    const noise = createHash('shake128', { outputLength: 14 * lines })
      .update(pathOf(file))
      .digest('hex')
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, noise.replace(/(.{14})(.{14})/g, 'export const v$1 = await lookUp(registry, "$2")\n'))
  }
}

/** Each task changes five files of its own and adds one. */
function edit(directory: string, task: number): void {
  for (const file of range(5))
    appendFileSync(join(directory, sourcePath(task * 5 + file)), `// Task ${task}\n`)
  writeFileSync(join(directory, `task-${task}.ts`), `// Task ${task}\n`)
}

async function seconds(job: () => Promise<unknown>): Promise<number> {
  await exec('sync')
  const start = performance.now()
  await job()
  return (performance.now() - start) / 1000
}

async function withMuster(root: string, home: string): Promise<void> {
  const repository = gitRepositories(home).repository(root, 'bench')
  const start = (await repository.snapshot()).commit
  const oneMerge = pLimit(1)
  const queue = range(taskCount).values()
  // The runtime's own pool of check directories. As in the baseline, no command runs in them.
  const run = async () => ({ exitCode: 0, timedOut: false, output: '' })
  const shell = { run, release: async () => {} }
  const executor = new LocalExecutor(repository, { shell } as never, availableParallelism())
  let head = start
  await Promise.all(
    range(memberCount).map(async (member) => {
      const own = repository.workspace(`member-${member}`)
      for (const task of queue) {
        const base = head
        await own.checkout(base, { origin: { job: task, task: `task-${task}`, base } })
        edit(own.path, task)
        const { commit: work } = await own.capture({ parent: base, message: 'Work', files: [] })
        await executor.check(
          { commit: work, command: '', timeoutMs: 1, setup: { timeoutMs: 1 } },
          new AbortController().signal,
        )
        await oneMerge(
          async () => (head = (await repository.merge({ head, base, work, message: 'Task' })).commit),
        )
      }
    }),
  )
  const { kept } = await repository.release({ measure: false })
  if (kept.length > 0 || (await repository.changes(start, head)).length !== taskCount * 6)
    throw new Error('Work was lost.')
}

/** One task for each member, with a new worktree for the task and another for its check. */
async function withWorktrees(root: string, parent: string, hasDependencies: boolean): Promise<void> {
  // Git's list of worktrees is not safe to change from two processes at once.
  const oneAtATime = pLimit(1)
  const inWorktree = async <T>(
    name: string,
    commit: string,
    job: (directory: string) => Promise<T>,
  ): Promise<T> => {
    const directory = join(parent, name)
    await oneAtATime(() => git(root, 'worktree', 'add', '-q', '--detach', '--no-checkout', directory, commit))
    await git(directory, 'reset', '-q', '--hard')
    if (hasDependencies) await exec('cp', ['-a', join(root, 'node_modules'), directory])
    const result = await job(directory)
    await exec('rm', ['-rf', directory])
    return result
  }
  let head = await git(root, 'rev-parse', 'HEAD')
  await Promise.all(
    range(memberCount).map(async (task) => {
      const work = await inWorktree(`task-${task}`, head, async (directory) => {
        edit(directory, task)
        await git(directory, 'add', '-A')
        await git(directory, 'commit', '-qm', 'Work')
        return git(directory, 'rev-parse', 'HEAD')
      })
      await inWorktree(`check-${task}`, work, () => Promise.resolve())
      await oneAtATime(async () => {
        const tree = await git(root, 'merge-tree', '--write-tree', head, work)
        head = await git(root, 'commit-tree', '-p', head, '-m', 'Task', tree)
      })
    }),
  )
  await git(root, 'worktree', 'prune')
}

async function row(name: string, root: string, hasDependencies: boolean): Promise<Row> {
  const pairs = await repeat(rounds, async () => {
    const parent = mkdtempSync(join(dirname(root), 'run-'))
    const sample = await seconds(() => withWorktrees(root, parent, hasDependencies))
    const muster = await seconds(() => withMuster(root, join(parent, 'home')))
    // The baseline does the same for every task, and all 20 would take minutes.
    return { worktrees: (sample * taskCount) / memberCount, muster }
  })
  const ratios = pairs.map(({ worktrees, muster }) => worktrees / muster)
  const times = (key: 'worktrees' | 'muster') =>
    spread(
      pairs.map((pair) => pair[key]),
      1,
    )
  const detail =
    `${spread(ratios, 2)} in ${rounds} pairs of runs. Muster ${times('muster')} s for ${taskCount} tasks. ` +
    `Worktrees ${times('worktrees')} s, scaled from ${memberCount} tasks. Both run ${memberCount} tasks at once.`
  return atLeast(name, median(ratios), targetRatio, 'times faster', detail)
}

/** Checkout, capture, the check's checkout, merge and clean-up, against a worktree for each task and check. */
export async function gitRows(): Promise<Row[]> {
  // Not the temp directory, which may be in memory.
  mkdirSync(join(homedir(), '.cache'), { recursive: true })
  const parent = mkdtempSync(join(homedir(), '.cache', 'muster-bench-'))
  const root = join(parent, 'project')
  try {
    generate(root, sourceFiles, sourcePath)
    writeFileSync(join(root, '.gitignore'), 'node_modules\n')
    for (const step of ['init -q', 'add -A', 'commit -qm Start', 'gc -q']) await git(root, ...step.split(' '))
    const plain = await row(`Git work for ${taskCount} tasks on ${sourceFiles} files`, root, false)
    generate(root, dependencyFiles, (file) => `node_modules/m${file % 500}/lib/d${file % 1500}/f${file}.js`)
    return [plain, await row(`The same with ${dependencyFiles} files in node_modules`, root, true)]
  } finally {
    await exec('rm', ['-rf', parent])
  }
}
