import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import type { Settings } from '../../schemas/settings.ts'
import type { Driver } from '../runtime/driver.ts'
import { Meter } from '../runtime/meter.ts'
import type { Missions } from '../runtime/missions.ts'
import type { Delegator } from '../ports/delegation.ts'
import type { Owners } from '../ports/host.ts'
import type { EffectHandler } from '../ports/effect-handler.ts'
import { viewRun, type RunView } from '../view/runs.ts'
import { launchRun, execute, type RunCommand } from './commands.ts'
import { isResting, runEffects } from './effect-handler.ts'
import { reportText } from './report.ts'
import { briefOf, runKind, type Brief, type Role } from './journal.ts'
import type { NestedTool, Purse, Workshop } from './work.ts'

/** What the call that began a run lends it, for as long as that call or its process lasts. */
export interface Loan {
  sponsor?: Purse | undefined
  nested?: (caller: Delegator, role: Role) => NestedTool | undefined
}

/** The delegations and strategies of this process, on the runtime that missions use. */
export class Runs {
  readonly missions: Missions
  readonly host: Workshop['host'] & { owners: Owners }
  readonly #loans = new Map<string, Loan>()
  /** Calls that wait for a run to rest. */
  readonly #waiting = new Map<string, () => void>()
  /** Notices on their way to an owner. */
  readonly #telling = new Map<string, () => void>()

  constructor(missions: Missions, host: Runs['host']) {
    this.missions = missions
    this.host = host
    missions.define(runKind, {
      handler: (driver) => this.#handler(driver),
      execute: async (driver, command) => {
        execute(driver, command as RunCommand)
        // A notice lands only between the owner's steps, so it must not hold up a call that now waits.
        if (!isResting(driver.state)) this.#telling.get(driver.id)?.()
      },
    })
  }

  view(id: string): RunView {
    return viewRun(this.missions.stateOf(id))
  }

  /** With a `signal` it waits until the run rests; without, the owner hears of that by a message. */
  start(
    brief: Brief,
    settings: Settings,
    caller: Delegator,
    loan: Loan,
    signal?: AbortSignal,
  ): Promise<RunView> {
    const id = `d-${randomBytes(6).toString('hex')}`
    const identity = { id, kind: runKind, root: caller.directory, owner: caller.conversation }
    this.#loans.set(id, loan)
    const create = () => this.missions.create(identity, (driver) => launchRun(driver, brief, settings))
    return this.#follow(id, create, signal)
  }

  command(id: string, command: RunCommand, signal?: AbortSignal): Promise<RunView> {
    return this.#follow(id, () => this.missions.command(id, command), signal)
  }

  async #follow(id: string, act: () => Promise<unknown>, signal?: AbortSignal): Promise<RunView> {
    if (!signal) return act().then(() => this.view(id))
    const nested = this.#loans.get(id)?.sponsor !== undefined
    const rested = Promise.withResolvers<void>()
    const stop = () => rested.resolve()
    this.#waiting.set(id, stop)
    signal.addEventListener('abort', stop)
    try {
      await act()
      if (!signal.aborted) await Promise.race([rested.promise, this.missions.rested(id)])
      // Paused, so that the stages that are done stay of use. Nobody could resume a delegate's own run.
      if (signal.aborted && !isResting(this.missions.stateOf(id)))
        await this.missions.command(id, { action: nested ? 'cancel' : 'pause' })
      return this.view(id)
    } finally {
      signal.removeEventListener('abort', stop)
      this.#waiting.delete(id)
    }
  }

  #handler(driver: Driver): EffectHandler {
    const { id } = driver
    const { host } = this
    const { root: directory, owner } = driver.state.row
    const { sponsor, nested } = this.#loans.get(id) ?? {}
    this.#loans.delete(id)
    // The delegate that called for it is gone, and with it the budget that held it.
    if (
      driver.ledger.launched &&
      briefOf(driver.ledger).heritage.depth > 1 &&
      driver.state.mission?.status === 'active'
    )
      execute(driver, { action: 'cancel' })
    const shop: Workshop = {
      driver,
      host,
      sponsor,
      // A task of a run that was loaded may have had a turn which left no trace in the journal.
      tried: new Set(driver.ledger.tasks.keys()),
      meter: new Meter(driver),
      nested(conversation, role) {
        const { heritage } = briefOf(driver.ledger)
        const sandbox = role.policy.readOnly ? 'read-only' : heritage.sandbox
        return nested?.(
          { conversation, directory, heritage: { ...heritage, sandbox, depth: heritage.depth + 1 } },
          role,
        )
      },
    }
    return runEffects(shop, {
      tell: (signal) => this.#tell(driver, signal),
      dispose: host.owners.keepOpen(owner!),
    })
  }

  async #tell({ id, state }: Driver, signal: AbortSignal): Promise<void> {
    const waiting = this.#waiting.get(id)
    if (waiting) return waiting()
    const view = viewRun(state)
    const text = `Run ${id} (${view.title}) is ${view.state}.\n\n${reportText(view)}`
    const told = Promise.withResolvers<boolean>()
    this.#telling.set(id, () => told.resolve(true))
    void once(signal, 'abort').then(() => told.resolve(false))
    void this.host.owners.wake(state.row.owner!, text, 'own').then(told.resolve)
    if (!(await told.promise.finally(() => this.#telling.delete(id))))
      throw new Error(`The owner of ${id} was not reached`)
  }
}
