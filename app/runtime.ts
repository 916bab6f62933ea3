import { hostlessRuns } from '../actors/delegation/commands.ts'
import { runKind } from '../actors/runtime/run-facts.ts'
import { missionKind } from '../actors/mission/commands.ts'
import type { Services } from '../actors/mission/services.ts'
import { Missions } from '../actors/runtime/missions.ts'
import type { Backends } from '../actors/ports/delegation.ts'
import type { Host } from '../actors/ports/host.ts'
import type { Store } from '../actors/ports/store.ts'
import { Presence } from '../actors/runtime/presence.ts'
import { gitRepositories } from '../adapters/git/index.ts'
import { parseConfig, type LoadedConfig } from '../schemas/config.ts'
import { entryNamed } from '../specialists/layers.ts'
import { memberPolicy } from './config/member-policy.ts'
import { readProjectFile, withProjectFile } from './config/project-file.ts'
import { musterHome } from './home.ts'
import { runHook } from './hook.ts'
import { probeRemote, remoteExecutor } from './remote.ts'

/** Muster's parts, put together once for each process. */
export interface Runtime {
  missions: Missions
  services: Services
}

/** Without a host, missions can be read, steered and applied, but no job starts. */
export function openRuntime(
  store: Store,
  host?: Host & { backends?: Backends },
  config: (conversation?: string | null) => LoadedConfig = () => ({ ...parseConfig({}), prompts: {} }),
): Runtime {
  const services: Services = {
    repositories: gitRepositories(musterHome()),
    host,
    presence: new Presence(),
    remoteExecutor,
    probeRemote,
    runHook,
    projectFile: readProjectFile,
    config(conversation, project) {
      const own = config(conversation)
      const loaded = project ? withProjectFile(own, project) : own
      return {
        settings: loaded.settings,
        specialists: Object.keys(loaded.specialists),
        async policyOf(specialist, inherited) {
          const routes = entryNamed(loaded.specialists, specialist ?? '')?.routes
          return memberPolicy(loaded, specialist, inherited, routes && (await host?.backends?.facts(routes)))
        },
      }
    },
  }
  const missions = new Missions(store)
  missions.define('mission', missionKind(services))
  missions.define(runKind, hostlessRuns)
  return { missions, services }
}
