import { existsSync, realpathSync } from 'node:fs'

/** What to spawn for a program. A script runs on this Node, which is new enough; the one on PATH may not be. */
export function spawnArguments(program: string, args: readonly string[]): [string, string[]] {
  const isScript = /\.[cm]?[jt]s$/.test(existsSync(program) ? realpathSync(program) : program)
  return isScript ? [process.execPath, [program, ...args]] : [program, [...args]]
}
