import { randomBytes } from 'node:crypto'
import type { Settings } from '../../schemas/settings.ts'
import { giveWay } from '../../support/give-way.ts'
import type { Driver } from '../runtime/driver.ts'
import { Messenger } from '../runtime/messenger.ts'
import { Presence } from '../runtime/presence.ts'
import { phaseOf } from '../runtime/summary.ts'
import { Meter } from '../runtime/meter.ts'
import type { Missions } from '../runtime/missions.ts'
import type { Delegator } from '../ports/delegation.ts'
import type { Account, Owners } from '../ports/host.ts'
import type { EffectHandler } from '../ports/effect-handler.ts'
import { viewRun, type RunView } from '../view/runs.ts'
import { launchRun, execute, type RunCommand } from './commands.ts'
import { runEffects } from './effect-handler.ts'
import { reportText } from './report.ts'
import { runKind, type RunSpec, type Role } from '../runtime/run-facts.ts'
import type { NestedTool, RunServices } from './agent-session.ts'

/** What a run gets from the call that began it. It is lost with the process. */
export interface Parent {
  sponsor?: Account | undefined
  nested?: (caller: Delegator, role: Role) => NestedTool | undefined
}

/** The delegations and strategies of this process, on the runtime that missions use. */
export class Runs {
  readonly missions: Missions
  readonly host: RunServices['host'] & { owners: Owners }
  readonly #parents = new Map<string, Parent>()
  /** Calls that wait for a run to rest. */
  readonly #waiting = new Map<string, () => void>()

  constructor(missions: Missions, host: Runs['host']) {
    this.missions = missions
    this.host = host
    missions.define(runKind, {
      handler: (driver) => this.#handler(driver),
      execute: async (driver, command) => execute(driver, command as RunCommand),
    })
  }

  view(id: string): RunView {
    return viewRun(this.missions.stateOf(id))
  }

  /** With a `signal` it waits until the run rests; without, the owner hears of that by a message. */
  start(
    spec: RunSpec,
    settings: Settings,
    caller: Delegator,
    parent: Parent,
    signal?: AbortSignal,
  ): Promise<RunView> {
    const id = `d-${randomBytes(6).toString('hex')}`
    const identity = { id, kind: runKind, root: caller.directory, owner: caller.conversation }
    this.#parents.set(id, parent)
    const create = () => this.missions.create(identity, (driver) => launchRun(driver, spec, settings))
    return this.#follow(id, create, signal)
  }

  command(id: string, command: RunCommand, signal?: AbortSignal): Promise<RunView> {
    return this.#follow(id, () => this.missions.command(id, command), signal)
  }

  async #follow(id: string, act: () => Promise<unknown>, signal?: AbortSignal): Promise<RunView> {
    if (!signal) return act().then(() => this.view(id))
    const nested = this.#parents.get(id)?.sponsor !== undefined
    const rested = Promise.withResolvers<void>()
    const stop = () => rested.resolve()
    this.#waiting.set(id, stop)
    signal.addEventListener('abort', stop)
    try {
      await act()
      if (!signal.aborted) await Promise.race([rested.promise, this.missions.rested(id)])
      // Paused, so that the stages that are done stay of use. Nobody could resume a delegate's own run.
      if (signal.aborted && phaseOf(this.missions.stateOf(id)) === 'running')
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
    const { root: directory } = driver.state.row
    const { sponsor, nested } = this.#parents.get(id) ?? {}
    this.#parents.delete(id)
    // The delegate that called for it is gone, and with it the budget that held it.
    if (driver.state.run?.status === 'active' && driver.ledger.runSpec.inherited.depth > 1)
      execute(driver, { action: 'cancel' })
    const services: RunServices = {
      presence: new Presence(),
      driver,
      host,
      sponsor,
      // A task of a run that was loaded may have had a turn which left no trace in the journal.
      tried: new Set(driver.ledger.tasks.keys()),
      meter: new Meter(driver),
      nested(conversation, role) {
        const { inherited } = driver.ledger.runSpec
        const sandbox = role.policy.readOnly ? 'read-only' : inherited.sandbox
        return nested?.(
          { conversation, directory, inherited: { ...inherited, sandbox, depth: inherited.depth + 1 } },
          role,
        )
      },
    }
    return runEffects(services, new Messenger(driver, host.owners, (owner) => this.#tell(driver, owner)))
  }

  /** A call that waits for the run returns the news itself. */
  async #tell({ id, state }: Driver, owner: string): Promise<void> {
    const waiting = this.#waiting.get(id)
    if (waiting) {
      waiting()
      return giveWay() // The result is stored. What is left is to record that it was told, and to close the run.
    }
    const view = viewRun(state)
    return this.host.owners.wake(
      owner,
      `Run ${id} (${view.title}) is ${view.state}.\n\n${reportText(view)}`,
      'own',
    )
  }
}
