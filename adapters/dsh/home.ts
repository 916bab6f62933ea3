import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/** Where DSH keeps settings, credentials, profiles and conversations, by DSH's own rule. */
export function dshHome(env: NodeJS.ProcessEnv = process.env): string {
  const named = env.DSH_HOME?.trim() ? env.DSH_HOME : join('~', '.dsh')
  return resolve(named.replace(/^~(?=$|[/\\])/, homedir))
}
