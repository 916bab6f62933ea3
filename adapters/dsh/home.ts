import { existsSync, readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import rcompare from 'semver/functions/rcompare.js'
import valid from 'semver/functions/valid.js'

/** Where DSH keeps settings, credentials, profiles and conversations, by DSH's own rule. */
export function dshHome(env: NodeJS.ProcessEnv = process.env): string {
  const named = env.DSH_HOME?.trim() ? env.DSH_HOME : join('~', '.dsh')
  return resolve(named.replace(/^~(?=$|[/\\])/, homedir))
}

/** Keeps the conversations of the CLI's runs on one release. DSH can open it as its home. */
export const releaseHome = (musterHome: string, release: string): string => join(musterHome, 'hosts', release)

/** The homes of the releases whose logs `release` can read, newest first. */
export function releaseHomes(musterHome: string, release: string): string[] {
  const parent = join(musterHome, 'hosts')
  return (existsSync(parent) ? readdirSync(parent) : [])
    .filter((name) => valid(name) && valid(release) && rcompare(name, release) >= 0)
    .sort(rcompare)
    .map((name) => releaseHome(musterHome, name))
}
