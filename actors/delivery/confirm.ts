// Files that no check has seen are checked before the user gets them.
import { availableParallelism } from 'node:os'
import { allOf } from '../../support/concurrency.ts'
import { refusal } from '../../support/refusal.ts'
import { excerpt, fenced, inTicks, lines, someOf } from '../../support/text.ts'
import { Checker, type RunJournal } from '../../verification/checker.ts'
import { finalChecks } from '../mission/final-checks.ts'
import type { Services } from '../mission/services.ts'
import type { MissionRepository, Revision } from '../ports/repository.ts'
import type { Driver } from '../runtime/driver.ts'
import { LocalExecutor } from '../runtime/local-executor.ts'
import type { Selection } from './selection.ts'

export interface DeliveryContext {
  driver: Driver
  services: Services
  repository: MissionRepository
  signal: AbortSignal
}

export interface Confirmation {
  /** What failed, in words. */
  failure?: string
  /** What to tell the user if nothing did. */
  remark?: string
  unverified?: true
}

export const notNeeded: Confirmation = {}

export const checksFor = ({ driver: { ledger } }: DeliveryContext, { history }: Selection) =>
  finalChecks(
    ledger,
    history.map(({ task }) => ledger.task(task)),
  )

/** Runs the selection's final checks on this machine, with the user's dependencies as they are now. */
export async function confirm(
  context: DeliveryContext,
  selection: Selection,
  on: Revision,
  check = true,
): Promise<Confirmation> {
  if (!check) return { unverified: true, remark: 'It is unverified: no check has run on these very files.' }
  const { driver, services, repository, signal } = context
  const { host, presence } = services
  const { missionSpec, runs, flakes, decisions } = driver.ledger
  if (!host)
    throw refusal(
      'needs_host',
      'These files must be checked first, which needs a DSH host.',
      'Run it in one.',
    )
  const { local = [], elsewhere = [] } = Object.groupBy(checksFor(context, selection), ({ queue }) =>
    queue ? 'elsewhere' : 'local',
  )
  const results = await repository.withScratch(async (workspaces, base) => {
    const journal: RunJournal = {
      ledger: { missionSpec: { ...missionSpec, base }, runs, flakes, decisions },
      // A failure is not kept, as the user may mend the machine and try again.
      record: (fact) => fact.run.outcome === 'green' && driver.record(fact),
      warn() {},
      watch: (run) => presence.check(driver.id, run),
    }
    const executor = new LocalExecutor(
      workspaces,
      host,
      missionSpec.settings.parallelChecks ?? availableParallelism(),
    )
    const checker = new Checker(journal, executor, repository)
    return allOf(local.map(({ command }) => checker.run(on, command, signal, { purpose: 'final' })))
  })
  // A part of the work need not mend what the whole does, unless one of its tasks was held to that.
  const own = new Set(local.flatMap(({ command, merges }) => (merges > 0 ? command : [])))
  const wasRed = (command: string) =>
    selection.baseline?.some((run) => run.command === command && run.outcome === 'red')
  const { excused = [], failed = [] } = Object.groupBy(
    results.filter(({ outcome }) => outcome !== 'green'),
    ({ command, outcome }) =>
      selection.isPart && outcome === 'red' && !own.has(command) && wasRed(command) ? 'excused' : 'failed',
  )
  const quoted = (checks: { command: string }[]) => someOf(inTicks(checks.map(({ command }) => command)), 5)
  const [first] = failed
  return {
    ...(first && {
      failure: lines(
        `${quoted(failed)} ${first.outcome === 'red' ? 'failed' : 'could not run'}.`,
        first.output.trim() && `${fenced(excerpt(first.output, 1500))}\n`,
      ),
    }),
    ...(elsewhere.length > 0 && { unverified: true }),
    remark: lines(
      excused.length > 0
        ? `It was checked first. Red, as before the mission: ${quoted(excused)}.`
        : local.length > 0 && 'It was checked first, and is green.',
      elsewhere.length > 0 && `These need another machine, so they are unverified: ${quoted(elsewhere)}.`,
    ),
  }
}
