// The host's side of `muster run` and `muster resume`.
import { setTimeout as sleep } from 'node:timers/promises'
import { isSelfExplanatory, workDone } from '../../actors/mission/closing.ts'
import { order } from '../../actors/mission/commands.ts'
import { startMission } from '../../actors/mission/start.ts'
import { wakeMessage } from '../../actors/mission/wake-message.ts'
import type { OwnerTurnEnd } from '../../actors/ports/host.ts'
import { openNotices } from '../../actors/runtime/open-notices.ts'
import type { CliLink } from '../../adapters/dsh/index.ts'
import { logError, type Hosted } from '../../app/hosted.ts'
import { planningPrompt } from '../../app/primary.ts'
import { faultText, refusal, Refusal } from '../../support/refusal.ts'
import { clip } from '../../support/text.ts'
import type { HostRequest } from './request.ts'
import { fail, say } from '../output.ts'
import { FeedPrinter } from './feed-printer.ts'
import { showStatus } from '../status.ts'

const followMs = 200

const reminder =
  'No mission is launched, and nobody can answer you here. Call swarm_launch now, or say in full why the goal cannot be planned.'

type MissionRequest = Extract<HostRequest, { type: 'plan' | 'goal' | 'resume' }>

function textOfEnd(end: OwnerTurnEnd): string {
  if (end.type === 'failed')
    return `The model request failed (${end.code}): ${end.message.replace(/\.?$/, '.')}`
  if (end.type === 'refused') return end.faults.map(faultText).join('\n')
  return end.type === 'ended' ? end.text : ''
}

class Foreground {
  readonly #hosted: Hosted
  readonly #startedAt = Date.now()
  #id: string | undefined
  #owner: string | undefined
  #said = ''

  constructor(hosted: Hosted) {
    this.#hosted = hosted
  }

  /** Resolves once nothing more will happen without the user. */
  async drive(request: MissionRequest): Promise<void> {
    const { missions } = this.#hosted
    const { store } = missions
    const id = (this.#id = await this.#begin(request))
    say(`Mission ${id}`)
    const feed = new FeedPrinter(store, id, this.#startedAt)
    missions.subscribe(({ row }, entries) => {
      if (row.id !== id) return
      feed.print()
      // The primary may have a question for the user, which should not wait for the other tasks.
      const woken = entries.some(({ facts }) => facts?.some(({ type }) => type === 'told'))
      if (woken && row.owner !== null) this.#relay(row.owner).catch(() => undefined)
    })
    let heard = missions.stateOf(id).ledger.notices.filter(({ told }) => told).length
    if (request.type === 'resume' && (await this.#askAgain(id))) heard = -1
    for (;;) {
      feed.print()
      await missions.rested(id)
      if (!missions.driverOf(id) && store.mission(id)!.state === 'running') {
        if (!(await missions.take(id))) await sleep(followMs)
        continue
      }
      const { row, ledger } = missions.stateOf(id)
      const told = ledger.notices.filter((notice) => notice.told).length
      const elsewhere = !missions.driverOf(id) && store.isLeased(id)
      if (row.owner !== null && told > heard && !elsewhere) {
        heard = told
        await this.#relay(row.owner)
        await this.#hosted.usage.recorded()
      } else if (row.state !== 'running' && !missions.driverOf(id)) {
        return feed.print()
      }
    }
  }

  /** Prints what the primary says, once its turn is over. */
  async #relay(owner: string): Promise<void> {
    if (isSelfExplanatory(this.#hosted.missions.stateOf(this.#id!))) return
    const words = textOfEnd(await this.#hosted.host.owners.idle(owner))
    if (words && words !== this.#said) say(`\n${words}\n`)
    this.#said = words
  }

  /** Wakes a primary that was interrupted while deciding. Its notices count as told, so nothing else would. */
  async #askAgain(id: string): Promise<boolean> {
    const { missions, host, usage } = this.#hosted
    const state = missions.stateOf(id)
    const { owner, attention } = state.row
    const notices = openNotices(state).filter(({ told, kind }) => told && kind !== 'warning')
    if (owner === null || attention === 0 || notices.length === 0) return false
    if (!missions.driverOf(id) && missions.store.isLeased(id)) return false
    const end = await host.owners.idle(owner).catch(() => undefined)
    if (!end || end.type === 'ended') return false
    usage.woken(owner, id)
    const woken = host.owners.wake(owner, wakeMessage(state, notices), 'read-only')
    return woken.then(
      () => true,
      (error: unknown) => (logError(error), false),
    )
  }

  /** Leaves the mission paused, so that no other host takes it over unasked. */
  async interrupt(): Promise<void> {
    const { missions } = this.#hosted
    say('Saving the work so far.')
    // A launch or a resume that is under way shows in the mission's row only once it is stored.
    await Promise.allSettled(missions.drivers.map((driver) => driver.stored()))
    for (const { id, state } of missions.drivers.filter(({ state: { row } }) => row.kind === 'mission')) {
      this.#id ??= id
      if (state.row.state !== 'running') continue
      await order(missions, id, {
        type: 'decide',
        control: { action: 'pause', reason: 'Interrupted' },
        by: 'user',
      })
    }
    await missions.close()
  }

  async conclude(request: MissionRequest, apply: boolean): Promise<number> {
    const { missions } = this.#hosted
    const id = this.#id ?? this.#latestOwned()
    if (id === undefined || !missions.store.mission(id))
      throw refusal('interrupted', 'No mission was started.', 'Run it again.')
    const { state, owner } = missions.store.mission(id)!
    const result = state === 'completed' && missions.stateOf(id)
    if (result && (owner === null || isSelfExplanatory(result))) say(`\n${workDone(result)}\n`)
    let failure: unknown
    if (apply && state === 'completed')
      await order(missions, id, { type: 'apply' }).then(
        ({ text }) => say(text),
        (error: unknown) => (failure = error),
      )
    await missions.rested(id)
    showStatus(missions.stateOf(id), missions.store.isLeased(id), request)
    if (failure) return fail({}, failure)
    return Number(state !== 'completed' && !(request.type === 'plan' && request.plan.draft === true))
  }

  #latestOwned(): string | undefined {
    return (
      this.#owner &&
      this.#hosted.missions.store.missions({ kind: 'mission', owner: this.#owner, limit: 1 })[0]?.id
    )
  }

  async #resume(id: string): Promise<unknown> {
    const { missions } = this.#hosted
    const isOver = () => ['completed', 'stopped'].includes(missions.store.mission(id)!.state)
    if (isOver()) return missions.take(id)
    try {
      return await order(missions, id, { type: 'decide', control: { action: 'resume' }, by: 'user' })
    } catch (error) {
      // The mission's driver finished it or died at that moment. Resuming twice is harmless.
      if (error instanceof Refusal && (isOver() || error.code === 'driver_silent')) return this.#resume(id)
      throw error
    }
  }

  async #begin(request: MissionRequest): Promise<string> {
    const { missions, services, host, usage } = this.#hosted
    if (request.type === 'plan')
      return startMission(missions, services, { root: request.root, owner: null, plan: request.plan })
    if (request.type === 'resume') {
      const { root, owner } = missions.store.mission(request.id)!
      // The mission can do without its planner, and says so itself if no model is ready.
      if (owner !== null) await host.owners.open(root, owner).catch(() => undefined)
      await this.#resume(request.id)
      return request.id
    }
    const conversation = (this.#owner = await host.owners.open(request.root))
    const prompt = await planningPrompt(this.#hosted, request.goal.trim(), {
      conversation,
      directory: request.root,
    })
    say('Planning.')
    usage.planning(conversation)
    const ask = async (text: string) => {
      // Why a turn failed before it had read the message shows in how it ended.
      await host.owners.wake(conversation, text, 'read-only').catch(() => undefined)
      return host.owners.idle(conversation)
    }
    let end = await ask(prompt)
    if (end.type === 'ended' && this.#latestOwned() === undefined) end = await ask(reminder)
    await usage.recorded()
    const id = this.#latestOwned()
    if (id !== undefined) return id
    if (end.type === 'refused') throw new Refusal(end.faults)
    throw refusal(
      'not_launched',
      `The primary agent launched no mission. ${clip(textOfEnd(end), 2000)}`.trim(),
      end.type === 'failed'
        ? 'Check the provider and its settings in DSH, then run it again.'
        : 'Try a clearer goal, or write a plan and use --plan.',
    )
  }
}

export async function runMission(hosted: Hosted, link: CliLink, request: MissionRequest): Promise<number> {
  const foreground = new Foreground(hosted)
  const interrupted = new Promise<true>((resolve) => link.onInterrupt(() => resolve(true)))
  const stopped = await Promise.race([foreground.drive(request), interrupted])
  if (stopped) await foreground.interrupt()
  return foreground.conclude(request, request.apply && !stopped)
}
