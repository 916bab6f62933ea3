// The result in a directory of its own. What runs there is the user's own command, with their terminal and no sandbox.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdir, writeFile } from 'node:fs/promises'
import { constants } from 'node:os'
import { join } from 'node:path'
import { quote } from 'shell-quote'
import { tryResult } from '../actors/delivery/try.ts'
import { belongsTo } from '../actors/mission/location.ts'
import type { CommandEnd, ShellCommand } from '../actors/ports/host.ts'
import { gitRepositories, patchOf } from '../adapters/git/index.ts'
import { musterHome } from '../app/home.ts'
import { refusal } from '../support/refusal.ts'
import { findRepositoryRoot, withState } from './lookup.ts'
import { say, show, type GlobalOptions } from './output.ts'

type Place = Pick<ShellCommand, 'directory' | 'env'>

async function run(argv: string[], { directory: cwd, env }: Place, output: 1 | 2): Promise<CommandEnd> {
  const child = spawn(argv[0]!, argv.slice(1), {
    cwd,
    env: { ...process.env, ...env, PWD: cwd },
    stdio: [0, output, 2],
  })
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals]
  return { exitCode: code ?? 128 + constants.signals[signal], timedOut: false, output: '' }
}

/** For the plan's setup and teardown, and the installer. */
const ownShell = {
  release: async () => {},
  async run({ line, teardown, ...place }: ShellCommand) {
    const runLine = (text: string) => run(['bash', '--norc', '-c', text], place, 2)
    if (line !== 'true') say(`Running: ${line}`)
    let ended: Promise<CommandEnd> | undefined
    return { ...(await runLine(line)), ...(teardown && { tearDown: () => (ended ??= runLine(teardown)) }) }
  },
}

interface TryOptions extends GlobalOptions {
  task?: string[]
  result?: number
}

export function tryCommand(words: string[], options: TryOptions) {
  const dashes = process.argv.indexOf('--')
  const command = dashes < 0 ? [] : process.argv.slice(dashes + 1)
  const [id, ...stray] = words.slice(0, words.length - command.length)
  if (stray.length > 0 || (id !== undefined && !id.startsWith('m-')))
    throw refusal(
      'usage',
      `"${stray[0] ?? id}" is no mission.`,
      'Put -- before the command: muster try -- npm test',
    )
  return withState(id, options, async (state) => {
    const { row, ledger } = state
    const repositories = gitRepositories(musterHome())
    const here = findRepositoryRoot(options)
    const firstRoot = ledger.firstRoot ?? row.root
    const root = here !== undefined && (await belongsTo(repositories, state, here)) ? here : row.root
    const argv =
      command.length > 0
        ? ['bash', '--norc', '-c', command.length > 1 ? quote(command) : command[0]!]
        : [process.env.SHELL || 'bash']
    // Ctrl-C is for the command. The directory must still be cleared away.
    process.on('SIGINT', () => {})
    const { end, edits } = await tryResult(state, repositories.repository(root, row.id, firstRoot), {
      result: options.result,
      tasks: options.task,
      shell: ownShell,
      signal: new AbortController().signal,
      use({ place }) {
        if (command.length === 0)
          say(`The result of ${row.id} is in ${place.directory}, until you exit this shell.`)
        return run(argv, place, options.json ? 2 : 1)
      },
    })
    const patch = edits && join(musterHome(), 'tried', `${row.id}-${edits.to.slice(0, 8)}.patch`)
    if (patch) {
      await mkdir(join(musterHome(), 'tried'), { recursive: true, mode: 0o700 })
      await writeFile(patch, await patchOf(musterHome(), firstRoot, edits.from, edits.to))
      say(`Files changed there are not part of the result. They are kept in ${patch}`)
    }
    if (options.json) show(options, { id: row.id, exitCode: end.exitCode, patch: patch ?? null }, () => '')
    process.exitCode = end.exitCode ?? 1
  })
}
