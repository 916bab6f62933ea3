// Remote workers, as the coordinator sees them. Temporal's SDK loads only for a mission that uses them.
import type { Driver } from '../actors/runtime/driver.ts'
import type { WorkerRepository } from '../actors/ports/repository.ts'
import type { Executor } from '../actors/ports/executor.ts'
import { refusal } from '../support/refusal.ts'
import type { RemoteSettings } from '../schemas/settings.ts'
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

const adapter = () => import('../adapters/temporal/executor.ts').catch(explainMissingSdk)

/** Refuses a server or a Git remote that is out of reach. It leaves nothing on either. */
export async function probeRemote(settings: RemoteSettings, repository: WorkerRepository): Promise<void> {
  const { probeServer } = await adapter()
  await probeServer(settings)
  await repository.remote(settings.git, AbortSignal.timeout(60_000)).fetch('probe')
}

export async function remoteExecutor(
  driver: Driver,
  repository: WorkerRepository,
): Promise<Executor | undefined> {
  const { ledger } = driver
  const settings = ledger.missionSpec.settings.remote
  if (!settings) return undefined
  const { RemoteExecutor } = await adapter()
  return new RemoteExecutor({
    id: driver.id,
    release,
    settings,
    repository,
    recordOrigin(origin) {
      driver.record({ type: 'dispatched', origin })
      return driver.stored()
    },
    originOf: (job) => ledger.dispatched.get(job),
    warn(warning) {
      if (driver.running && !ledger.warned.has(warning.key)) driver.record({ type: 'warning', ...warning })
    },
  })
}
