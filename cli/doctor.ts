// `doctor` and `explain`: a config against a fixture, or against the real host.
import { resolve } from 'node:path'
import { routeName } from '../actors/runtime/usage.ts'
import type { App } from '../adapters/dsh/index.ts'
import { loadConfig, loadConfigFile } from '../app/config.ts'
import { musterHome } from '../app/home.ts'
import type { Hosted } from '../app/hosted.ts'
import { readDocument } from '../app/read-document.ts'
import { probeRemote } from '../app/remote.ts'
import { compile, type Compiled } from '../specialists/compile.ts'
import type { Diagnostic } from '../specialists/diagnostic.ts'
import { explain } from '../specialists/explain.ts'
import { fixtureSchema } from '../specialists/host-facts.ts'
import { faultsIn, type Fault } from '../support/refusal.ts'
import { candidatesOf } from '../specialists/routes.ts'
import { lines } from '../support/text.ts'
import { validate } from '../schemas/validate.ts'
import { explanationLines, summaryLines } from './explain.ts'
import type { HostRequest } from './host-request.ts'
import { show, type Options } from './output.ts'

/** `host` is what was found of the real host, by name. */
async function conclude(
  compiled: Compiled,
  options: Options,
  verbose: boolean,
  host?: Record<string, string>,
): Promise<number> {
  const view = await explain(compiled)
  const found = Object.entries(host ?? {}).map(([name, text]) => `${name.padEnd(12)} ${text}`)
  show(options, { ...view, host }, () =>
    lines(...found, ...(verbose ? explanationLines : summaryLines)(view)),
  )
  return Number(!view.ok)
}

export async function doctor(
  config: string | undefined,
  options: Options & { providers?: string },
  verbose: boolean,
): Promise<void> {
  if (options.providers === undefined) {
    const work = { type: 'doctor', directory: resolve(options.repo ?? '.'), verbose } as const
    return (await import('./run.ts')).inHost(work, { ...options, config })
  }
  const loaded = await (config === undefined ? loadConfig(undefined, '.') : loadConfigFile(config))
  const facts = validate(fixtureSchema, await readDocument(options.providers))
  process.exitCode = await conclude(compile(loaded, facts), options, verbose)
}

const as = (severity: Diagnostic['severity'], faults: readonly (Fault | undefined)[]): Diagnostic[] =>
  faults.flatMap((fault) => (fault ? [{ ...fault, severity }] : []))

/** The host's side. It tries the sandbox and a snapshot, and sends no model request. */
export async function examineHost(
  hosted: Hosted,
  { release }: App,
  request: HostRequest & { type: 'doctor' },
): Promise<number> {
  const { agents, backends, shell } = hosted.host
  const config = hosted.config()
  const { gitFaults } = await import('../adapters/git/index.ts')
  const noModel: Fault[] = []
  const [inherited, unconfined, git, { problem }] = await Promise.all([
    agents.defaultRoute(null).catch((error: unknown) => void noModel.push(...faultsIn(error))),
    shell.confinementFault(),
    gitFaults(request.directory),
    hosted.catalogs.live.view(),
  ])
  const routes = Object.values(config.specialists).flatMap((specialist) =>
    candidatesOf(specialist, inherited),
  )
  const compiled = compile(config, await backends.facts(routes), inherited)
  const keyless = (await agents.checkRoutes(routes)).filter(({ code }) => code === 'missing_credentials')
  const settings = problem && {
    code: 'settings_ignored',
    what: `The stored settings are not in force: ${problem}`,
    next: "Correct them in the settings card, or in DSH's or Muster's settings.yaml.",
  }
  const { remote } = config.settings
  const repository = hosted.services.repositories.workerRepository('doctor')
  const unreachable = remote && (await probeRemote(remote, repository).then(() => [], faultsIn))
  compiled.diagnostics.push(
    ...as('error', unreachable ?? []),
    ...as('error', [...noModel, settings || undefined]),
    ...as(config.settings.allowUnconfined ? 'warning' : 'error', [unconfined]),
    ...as('warning', [...new Map(keyless.map((fault) => [fault.what, fault])).values()]),
    // Only missions need a repository.
    ...git.flatMap((fault) => as(fault.code === 'not_a_repository' ? 'warning' : 'error', [fault])),
  )
  return conclude(compiled, request, request.verbose, {
    Host: `DeepSeek Harness ${release}`,
    Node: process.versions.node,
    Store: musterHome(),
    Model: inherited ? routeName(inherited) : 'none',
    Backends: Object.keys(compiled.facts.providers).join(', ') || 'none',
    Sandbox: unconfined ? 'does not confine' : 'confines',
    Repository: git.length > 0 ? 'no mission can start here' : 'a mission can start here',
  })
}
