// The commands that drive a mission check what they can at once, and then start a host to do the rest.
import { fileURLToPath } from 'node:url'
import { isRunId } from '../actors/runtime/run-facts.ts'
import { runInChosenHost } from '../adapters/dsh/launcher/choose-host.ts'
import { musterHome } from '../app/home.ts'
import { refusal } from '../support/refusal.ts'
import type { HostRequest, HostCommand, Question } from './in-host/request.ts'
import { findRepositoryRoot, idAndText, repositoryRootOf, withState } from './lookup.ts'
import { print, say, type OutputLine, type GlobalOptions } from './output.ts'
import { showStatus } from './status.ts'

export interface LaunchOptions extends GlobalOptions {
  config?: string | undefined
  dsh?: string | undefined
  yes?: boolean
}

interface RunOptions extends LaunchOptions {
  plan?: string
  direct?: boolean
  draft?: boolean
  task?: string
  apply?: boolean
}

// In the package every module lies beside the plugin; in a checkout the source runs as it is.
const plugin = fileURLToPath(
  new URL(import.meta.url.endsWith('.ts') ? 'in-host/plugin.ts' : 'cli-plugin.js', import.meta.url),
)

/** Runs the command in a DSH host, and takes over its exit code. */
export async function inHost(command: HostCommand, options: LaunchOptions): Promise<void> {
  const loader = () => import('../app/config/load.ts')
  const config =
    options.config === undefined ? undefined : await (await loader()).loadConfigFile(options.config)
  const interactive = Boolean(process.stdin.isTTY && process.stdout.isTTY) && !options.yes && !options.json
  const request: HostRequest = { ...command, json: options.json, config, interactive }
  // A reader that has gone, as after "| head", must not end the mission.
  for (const stream of [process.stdout, process.stderr])
    stream.removeAllListeners('error').on('error', () => {})
  const run = {
    plugin,
    request,
    musterHome: musterHome(),
    say,
    onOutput: (line: unknown) => print(line as OutputLine),
    onQuestion: async (question: unknown, signal: AbortSignal) =>
      (await import('./terminal.ts')).answer(question as Question, signal),
  }
  process.exitCode = await runInChosenHost(options.dsh, run)
}

async function readPlan(path: string, goal: string | undefined, options: GlobalOptions) {
  const [{ readDocument }, { checkPlan, placeOf }] = await Promise.all([
    import('../app/read-document.ts'),
    import('./plan-file.ts'),
  ])
  const written = (await readDocument(path)) ?? {}
  const plan = (
    goal && !Array.isArray(written) ? { ...(Object(written) as object), goal } : written
  ) as Record<string, unknown>
  if (plan.draft !== true) await checkPlan(plan, options)
  return { plan, root: repositoryRootOf(placeOf(plan, options)) }
}

async function planOfTask(task: string, options: GlobalOptions) {
  const [{ directPlan }, { readProjectFile }, { checkPlan }] = await Promise.all([
    import('../actors/mission/direct.ts'),
    import('../app/config/project-file.ts'),
    import('./plan-file.ts'),
  ])
  const root = repositoryRootOf(options)
  const plan = directPlan(task, await readProjectFile(root))
  await checkPlan(plan, options)
  return { plan, root }
}

export async function runCommand(goal: string | undefined, options: RunOptions): Promise<void> {
  const { apply = false, draft = false } = options
  if (options.plan !== undefined || options.direct) {
    const { plan, root } = await (options.plan === undefined
      ? planOfTask(goal ?? '', options)
      : readPlan(options.plan, goal, options))
    return inHost({ type: 'plan', root, plan: draft ? { ...plan, draft } : plan, apply }, options)
  }
  if (!goal?.trim())
    throw refusal('usage', 'There is nothing to run.', 'Give a goal, or a plan with --plan FILE.')
  return inHost({ type: 'goal', root: repositoryRootOf(options), goal, apply, draft }, options)
}

export async function resumeCommand(given: string | undefined, options: RunOptions): Promise<void> {
  const { apply = false } = options
  if (isRunId(given)) return inHost({ type: 'resumeRun', id: given }, options)
  const row = await withState(given, options, (state, store) => {
    const isOver = state.row.state === 'stopped' || (state.row.state === 'completed' && !apply)
    if (!isOver || store.outbox(state.row.id).length > 0) return state.row
    showStatus(state, false, options)
    process.exitCode = Number(state.row.state === 'stopped')
    return undefined
  })
  if (row) await inHost({ type: 'resume', id: row.id, apply, at: findRepositoryRoot(options) }, options)
}

async function reopen(given: string | undefined, control: object, options: RunOptions): Promise<void> {
  const id = await withState(given, options, ({ row }) => row.id)
  const command = { type: 'decide', control, by: 'user' } as const
  await inHost({ type: 'resume', id, command, apply: false, at: findRepositoryRoot(options) }, options)
}

export function reviseCommand(words: string[], options: RunOptions): Promise<void> {
  const [id, reason] = idAndText(words)
  return reopen(id, { action: 'revise', reason, task: options.task }, options)
}

export const syncCommand = (id: string | undefined, options: RunOptions) =>
  reopen(id, { action: 'sync' }, options)
