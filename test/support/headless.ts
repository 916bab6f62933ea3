import { dsh, hostEnv } from './host.ts'
import { launch } from './project.ts'
import { scratch } from './scratch.ts'

/** One turn of the stock host, without Muster, against the model that `env` names. */
export async function headless(env, prompt) {
  const options = { cwd: scratch(), env: hostEnv({ env }) }
  const { stdout, stderr, code } = await launch([dsh, '--profile', 'headless', prompt], options).ended
  return { stdout, stderr, code }
}
