import { writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { inject } from 'vitest'
import { hostEnvironment } from '../../adapters/dsh/launcher/pinned.ts'
import { pinnedRelease } from '../../adapters/dsh/releases/versions.ts'
import { scratch } from './scratch.ts'

/** The `dsh` program that this test runs on (see vitest.config.ts), and the model that it calls by default. */
export const { dsh, defaultModel, bwrap } = inject('host')

/** For the tests that must set up the host itself in another way on the pinned release. */
export const isPinned = inject('host').release === pinnedRelease

/**
 * An environment with a fresh DSH_HOME, in which the host reaches only `model` and sends no telemetry.
 * None of the developer's own DSH, DeepSeek or Muster variables gets through.
 */
export function hostEnv(model: { env: Record<string, string> }, home = join(scratch(), 'dsh')) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(DSH|DEEPSEEK|MUSTER)_/.test(name))
  if (!model.env.DEEPSEEK_BASE_URL?.startsWith('http://127.0.0.1:'))
    throw new Error('A test may reach only a model on loopback.')
  const PATH = [process.env.PATH, bwrap && dirname(bwrap)].filter(Boolean).join(delimiter)
  return {
    ...hostEnvironment({ ...Object.fromEntries(inherited), PATH }),
    DEEPSEEK_API_KEY: 'placeholder',
    ...model.env,
    DSH_TELEMETRY_DISABLED: '1',
    DSH_HOME: home,
    MUSTER_DSH: dsh,
  }
}

/** A directory for PATH that holds one shell script. */
export function withProgram(name: string, script: string): string {
  const directory = scratch()
  writeFileSync(join(directory, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  return directory
}

/** Variables under which commands are confined by Landlock, as on a machine that lacks bubblewrap. */
export const withoutBubblewrap = () => ({
  PATH: hostEnvironment({ PATH: [withProgram('bwrap', 'exit 1'), process.env.PATH].join(delimiter) }).PATH,
})

/** A patch that adds this checkout's build to a profile. */
export const musterPatch = [
  { insert: [{ id: 'muster', name: new URL('../../dist/plugin.js', import.meta.url).href }] },
]
