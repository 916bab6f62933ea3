// The plugin that the CLI loads into its host. It starts Muster, carries out one command, and ends the host.
import { cliLinkOf, type CliLink, type Context } from '../../adapters/dsh/index.ts'
import type { Hosted } from '../../app/hosted.ts'
import { startFirstRow } from '../../app/plugin.ts'
import { faultsIn } from '../../support/refusal.ts'
import { fail, sendLinesTo } from '../output.ts'
import type { HostRequest } from './request.ts'
import { runMission } from './run-mission.ts'

export { inject, name } from '../../app/plugin.ts'

async function execute(hosted: Hosted, link: CliLink, request: HostRequest): Promise<number> {
  if (request.type === 'doctor') return (await import('./doctor.ts')).examineHost(hosted, link, request)
  if (request.type === 'resumeRun') return (await import('./resume-run.ts')).resumeRun(hosted, link, request)
  if (request.type === 'worker') return (await import('./worker.ts')).workInHost(hosted, link, request)
  if (request.type === 'order') return (await import('./order.ts')).orderInHost(hosted, link, request)
  return runMission(hosted, link, request)
}

async function exitCodeOf(starting: Promise<Hosted>, link: CliLink, request: HostRequest): Promise<number> {
  await link.ready
  const unfit = await starting
    .then(({ host }) => host.releaseFault())
    .catch((error: unknown) => faultsIn(error).find(({ code }) => code === 'host_incompatible'))
  if (unfit) {
    link.unfit(unfit)
    return 1
  }
  link.started()
  return starting
    .then((hosted) => execute(hosted, link, request))
    .catch((error: unknown) => fail(request, error))
}

export async function apply(ctx: Context, row: unknown): Promise<void> {
  const link = cliLinkOf(ctx)!
  const request = link.request as HostRequest
  sendLinesTo((line) => link.output(line))
  const starting = startFirstRow(ctx, row, request.config)
  // This cannot be awaited, because the host is ready only once every plugin's `apply` has returned.
  void exitCodeOf(starting, link, request).then((code) => link.exit(code))
  await Promise.allSettled([starting])
}
