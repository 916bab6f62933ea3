import type { Host } from '../actors/ports/host.ts'
import type { LoadedConfig } from '../catalog/config.ts'
import type { PrimaryUsage } from './primary-usage.ts'
import type { Runtime } from './runtime.ts'

/** The runtime inside a DSH host. */
export interface Hosted extends Runtime {
  host: Host
  usage: PrimaryUsage
  config(): LoadedConfig
}
