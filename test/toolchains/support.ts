// What the toolchain tests share: the programs that they need, and a user's own shell.
import { execFile } from 'node:child_process'
import { delimiter, dirname } from 'node:path'
import { promisify } from 'node:util'
import { quote } from 'shell-quote'
import { found } from '../../tools/programs.ts'
import { project } from '../support/project.ts'

/** Skips the test if one of these programs is missing. In CI, it fails instead. */
export function need({ skip }, programs: string[]): void {
  const missing = programs.filter((name) => !found(name)).join(', ')
  if (!missing) return
  if (process.env.MUSTER_ALL_TOOLCHAINS) throw new Error(`This machine lacks ${missing}.`)
  skip(`This machine lacks ${missing}.`)
}

/** A project whose user has `programs` on PATH, after the folders in `path`. `sh` runs a line as that user. */
export async function projectWith(programs: string[], { path = [], ...options }) {
  const p = await project(options)
  p.env.PATH = [...path, p.env.PATH, ...programs.map((name) => dirname(found(name)))].join(delimiter)
  // It must not block, because this process serves the registry.
  const sh = (line: string) =>
    promisify(execFile)('sh', ['-c', `exec >&2; ${line}`], { cwd: p.root, env: p.env })
  return { ...p, sh }
}

/** A command that writes a file. */
export const write = (path: string, text: string) => `printf %s ${quote([text])} > ${path}`

/** A POM of version 1.0.0. */
export const pom = (name: string, rest = '') => `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>test.muster</groupId><artifactId>${name}</artifactId><version>1.0.0</version>
  ${rest}
</project>
`

export const cargoToml = (name: string) =>
  `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`

export const goMod = (name: string) => `module muster.test/${name}\n\ngo 1.21\n`
