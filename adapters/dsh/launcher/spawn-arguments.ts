import { existsSync, realpathSync } from 'node:fs'

/** A script is run on this Node, because the one on PATH may be too old. */
export function spawnArguments(program: string, args: readonly string[]): [string, string[]] {
  const isScript = /\.[cm]?[jt]s$/.test(existsSync(program) ? realpathSync(program) : program)
  return isScript ? [process.execPath, [program, ...args]] : [program, [...args]]
}
