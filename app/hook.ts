import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { promisify } from 'node:util'

const timeout = 30_000

/** The command is the user's own, so it runs as they would run it, with no sandbox. */
export async function runHook(command: string, directory: string, input: string): Promise<void> {
  const cwd = existsSync(directory) ? directory : homedir()
  const running = promisify(execFile)('sh', ['-c', command], { cwd, timeout, killSignal: 'SIGKILL' })
  running.child.stdin!.on('error', () => 'It need not read the view.').end(`${input}\n`)
  // Node's own message quotes the command, which may hold a webhook's secret.
  await running.catch(({ killed, code, stderr }: { killed: boolean; code: unknown; stderr: string }) => {
    throw new Error(
      killed
        ? `It ran for more than ${timeout / 1000} s.`
        : `It ended with ${String(code)}. ${stderr}`.trim(),
    )
  })
}
