import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { pinnedHost } from '../../adapters/dsh/pinned.ts'
import { scratch } from './scratch.ts'

/** One turn of the stock host, without Muster, against the model that `env` names. */
export async function headless(env, prompt) {
  const host = spawn(process.execPath, [await pinnedHost(), '--profile', 'headless', prompt], {
    cwd: scratch(),
    env: { ...process.env, ...env, DSH_HOME: scratch() },
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const [stdout, stderr, [code]] = await Promise.all([
    text(host.stdout),
    text(host.stderr),
    once(host, 'close'),
  ])
  return { stdout, stderr, code }
}
