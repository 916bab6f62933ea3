// `doctor` and `explain` check a config against a fixture, or against the real host.
import { resolve } from 'node:path'
import { loadConfig, loadConfigFile } from '../app/config/load.ts'
import { readDocument } from '../app/read-document.ts'
import { compile } from '../specialists/compile.ts'
import { fixtureSchema } from '../specialists/host-facts.ts'
import { validate } from '../schemas/validate.ts'
import { showDiagnosis } from './doctor-text.ts'
import type { GlobalOptions } from './output.ts'

export const doctorCommand =
  (name: 'doctor' | 'explain') =>
  async (config: string | undefined, options: GlobalOptions & { providers?: string }) => {
    const verbose = name === 'explain'
    if (options.providers === undefined) {
      const command = { type: 'doctor', directory: resolve(options.repo ?? '.'), verbose } as const
      return (await import('./run.ts')).inHost(command, { ...options, config })
    }
    const loaded = await (config === undefined ? loadConfig(undefined, '.') : loadConfigFile(config))
    const facts = validate(fixtureSchema, await readDocument(options.providers))
    process.exitCode = await showDiagnosis(compile(loaded, facts), options, verbose)
  }
