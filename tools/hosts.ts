// The releases of DSH that the tests, the demo and the benchmarks run on.
import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { cacheDirectory, pinnedHost } from '../adapters/dsh/launcher/pinned.ts'
import { exclusively, step } from './dev/checkout.ts'

/** DSH's makers publish the whole host on PyPI. Muster's users need neither this package nor Python. */
const wheel = { name: 'deepseek-harness-runtime-bin', version: '0.2.1rc2' }

const prefix = join(cacheDirectory(), 'hosts', `pypi-${wheel.version}`)
const program = join(prefix, 'bin', 'dsh')

/** The newest release that can be installed, put into the cache on first need. */
export function currentHost(): string {
  // pip writes the command last, so an interrupted install does not count.
  if (!existsSync(program))
    exclusively(() => {
      if (existsSync(program)) return
      console.error(`Installing DeepSeek Harness ${wheel.version} into ${prefix}. This happens once.`)
      step('python3', '-m', 'venv', '--clear', prefix)
      const flags = ['--quiet', '--disable-pip-version-check', '--only-binary=:all:']
      step(join(prefix, 'bin', 'pip'), 'install', ...flags, `${wheel.name}==${wheel.version}`)
    })
  return program
}

/** The host that `MUSTER_DSH` names, else the current one if it is installed, else the one that needs no Python. */
export async function selectedHost(): Promise<string> {
  if (process.env.MUSTER_DSH) return resolve(process.env.MUSTER_DSH)
  return existsSync(program) ? program : pinnedHost(console.error)
}
