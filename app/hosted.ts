import type { Runs } from '../actors/delegation/runs.ts'
import type { Host } from '../actors/ports/host.ts'
import type { LoadedConfig } from '../schemas/config.ts'
import type { Catalogs } from './catalogs.ts'
import type { PrimaryUsage } from './primary-usage.ts'
import type { Runtime } from './runtime.ts'

/** The runtime inside a DSH host. */
export interface Hosted extends Runtime {
  host: Host & Runs['host']
  runs: Runs
  catalogs: Catalogs
  usage: PrimaryUsage
  config(): LoadedConfig
}
