// The host's side of `muster doctor`. It tries the sandbox, a snapshot and the checks, and sends no model request.
import { routeName } from '../../actors/runtime/usage.ts'
import type { CliLink } from '../../adapters/dsh/index.ts'
import { gitFaults } from '../../adapters/git/index.ts'
import { musterHome } from '../../app/home.ts'
import type { Hosted } from '../../app/hosted.ts'
import { probeRemote } from '../../app/remote.ts'
import { compile } from '../../specialists/compile.ts'
import type { Diagnostic } from '../../specialists/diagnostic.ts'
import { candidatesOf } from '../../specialists/routes.ts'
import { faultsIn, type Fault } from '../../support/refusal.ts'
import { showDiagnosis } from '../doctor-text.ts'
import { examineChecks } from './doctor-checks.ts'
import type { HostRequest } from './request.ts'

const as = (severity: Diagnostic['severity'], faults: readonly (Fault | undefined)[]): Diagnostic[] =>
  faults.flatMap((fault) => (fault ? [{ ...fault, severity }] : []))

export async function examineHost(
  hosted: Hosted,
  link: CliLink,
  request: HostRequest & { type: 'doctor' },
): Promise<number> {
  const { agents, backends, shell } = hosted.host
  const config = hosted.config()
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
  const interrupted = new AbortController()
  link.onInterrupt(() => interrupted.abort())
  const canRun = !request.verbose && git.length === 0 && (!unconfined || config.settings.allowUnconfined)
  const checks = canRun ? await examineChecks(hosted, request.directory, interrupted.signal) : undefined
  compiled.diagnostics.push(
    ...as('error', checks?.errors ?? []),
    ...as('warning', checks?.warnings ?? []),
    ...as('error', unreachable ?? []),
    ...as('error', [...noModel, settings || undefined]),
    ...as(config.settings.allowUnconfined ? 'warning' : 'error', [unconfined]),
    ...as('warning', [...new Map(keyless.map((fault) => [fault.what, fault])).values()]),
    // A missing repository is only a warning, because delegation works without one.
    ...git.flatMap((fault) => as(fault.code === 'not_a_repository' ? 'warning' : 'error', [fault])),
  )
  return showDiagnosis(compiled, request, request.verbose, {
    Host: `DeepSeek Harness ${link.release}`,
    Node: process.versions.node,
    Store: musterHome(),
    Model: inherited ? routeName(inherited) : 'none',
    Backends: Object.keys(compiled.facts.providers).join(', ') || 'none',
    Sandbox: unconfined ? 'does not confine' : 'confines',
    Repository: git.length > 0 ? 'no mission can start here' : 'a mission can start here',
    ...(checks && { Checks: checks.summary }),
  })
}
