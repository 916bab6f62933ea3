// Remote workers, as the coordinator sees them. Temporal's SDK loads only for a mission that uses them.
import type { Driver } from '../actors/driver.ts'
import type { Depot, WorkerDepot } from '../actors/ports/repository.ts'
import type { Site } from '../actors/ports/site.ts'
import { refusal } from '../catalog/refusal.ts'
import type { RemoteSettings } from '../catalog/settings.ts'
import manifest from '../package.json' with { type: 'json' }

export const release = manifest.version

const sdk = Object.keys(manifest.peerDependencies).filter((name) => name.startsWith('@temporalio/'))

/** For the `catch` of an import that needs the SDK. */
export function explainMissingSdk(error: NodeJS.ErrnoException): never {
  if (error.code !== 'ERR_MODULE_NOT_FOUND' || !error.message.includes('@temporalio/')) throw error
  throw refusal(
    'temporal_missing',
    "Remote workers need Temporal's SDK, which is not installed.",
    `Install it beside ${manifest.name}: npm install ${sdk.join(' ')}`,
    error,
  )
}

const adapter = () => import('../adapters/temporal/site.ts').catch(explainMissingSdk)

/** Refuses a server or a Git remote that is out of reach. It leaves nothing on either. */
export async function probeRemote(settings: RemoteSettings, depot: WorkerDepot): Promise<void> {
  const { probeServer } = await adapter()
  await probeServer(settings)
  await depot.remote(settings.git, AbortSignal.timeout(60_000)).fetch('probe')
}

export async function remoteSite(driver: Driver, depot: Depot): Promise<Site | undefined> {
  const { ledger } = driver
  const settings = ledger.charter.settings.remote
  if (!settings) return undefined
  const { RemoteSite } = await adapter()
  return new RemoteSite({
    mission: driver.id,
    release,
    settings,
    depot,
    keepLabel(job, label) {
      driver.record({ type: 'data', key: `label ${job}`, value: label })
      return driver.stored()
    },
    labelOf: (job) => ledger.data.get(`label ${job}`) as string | undefined,
    warn(warning) {
      if (driver.running && !ledger.warned.has(warning.key)) driver.record({ type: 'warning', ...warning })
    },
  })
}
