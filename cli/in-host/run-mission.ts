// The host's side of `muster run` and `muster resume`.
import { existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { isSelfExplanatory, workDone } from '../../actors/mission/closing.ts'
import { order } from '../../actors/mission/commands.ts'
import { startMission } from '../../actors/mission/start.ts'
import { wakeMessage } from '../../actors/mission/wake-message.ts'
import { openNotices } from '../../actors/runtime/open-notices.ts'
import type { CliLink } from '../../adapters/dsh/index.ts'
import { logError, type Hosted } from '../../app/hosted.ts'
import { refusal, Refusal } from '../../support/refusal.ts'
import { FeedPrinter } from '../feed-printer.ts'
import { fail, say } from '../output.ts'
import { Planning, tell, textOfEnd } from './planning.ts'
import type { Ask, HostRequest } from './request.ts'
import { showStatus } from '../status.ts'

const followMs = 200

type MissionRequest = Extract<HostRequest, { type: 'plan' | 'goal' | 'resume' }>

class Foreground {
  readonly #hosted: Hosted
  readonly #startedAt = Date.now()
  #id: string | undefined
  readonly #ask: Ask | undefined
  readonly #planning: Planning
  #said = ''

  /** `ask` reaches the person at the terminal, if there is one. */
  constructor(hosted: Hosted, ask: Ask | undefined) {
    this.#ask = ask
    this.#planning = new Planning(hosted, ask)
    this.#hosted = hosted
  }

  /** Resolves once nothing more will happen without the user. */
  async drive(request: MissionRequest): Promise<void> {
    const { missions } = this.#hosted
    const id = (this.#id = await this.#begin(request))
    say(`Mission ${id}`)
    const feed = new FeedPrinter(missions, id, this.#startedAt)
    missions.subscribe(({ row }, entries) => {
      if (row.id !== id) return
      feed.print()
      // The primary may have a question for the user, which should not wait for the other tasks.
      const woken = entries.some(({ facts }) => facts?.some(({ type }) => type === 'told'))
      if (woken && row.owner !== null) this.#relay(row.owner).catch(() => undefined)
    })
    do await feed.whileWaiting(this.#follow(id, feed, request.type === 'resume'))
    while (await this.#passAnswer(id))
  }

  async #follow(id: string, feed: FeedPrinter, isResumed: boolean): Promise<void> {
    const { missions } = this.#hosted
    const { store } = missions
    let heard = missions.stateOf(id).ledger.notices.filter(({ told }) => told).length
    if (isResumed && (await this.#askAgain(id))) heard = -1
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

  /** A primary that has left a decision open has asked the user. Returns whether they have answered. */
  async #passAnswer(id: string): Promise<boolean> {
    const { state, owner } = this.#hosted.missions.store.mission(id)!
    if (state !== 'blocked' || owner === null || !this.#said) return false
    const answer = (
      await this.#ask?.({ type: 'line', prompt: 'Your answer, or Enter to decide later: ' })
    )?.trim()
    if (!answer) return false
    this.#hosted.usage.woken(owner, id)
    await tell(this.#hosted, owner, `The user answers about mission ${id}: ${answer}`)
    await this.#relay(owner)
    return true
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
    const id = this.#id ?? this.#planning.mission
    if (id === undefined || !missions.store.mission(id))
      throw refusal('interrupted', 'No mission was started.', 'Run it again.')
    const { state, owner } = missions.store.mission(id)!
    const result = state === 'completed' && missions.stateOf(id)
    if (result && (owner === null || isSelfExplanatory(result))) say(`\n${workDone(result)}\n`)
    let failure: unknown
    if (apply && state === 'completed')
      await new FeedPrinter(missions, id, this.#startedAt)
        .whileWaiting(
          order(missions, id, { type: 'apply', at: request.type === 'resume' ? request.at : undefined }),
        )
        .then(
          ({ text }) => say(text),
          (error: unknown) => (failure = error),
        )
    await missions.rested(id)
    showStatus(missions.stateOf(id), missions.store.isLeased(id), request)
    if (failure) return fail({}, failure)
    const wantsDraft =
      request.type === 'goal' ? request.draft : request.type === 'plan' && request.plan.draft === true
    return Number(state !== 'completed' && !wantsDraft)
  }

  async #resume(id: string, at: string | undefined): Promise<unknown> {
    const { missions } = this.#hosted
    const isOver = () => ['completed', 'stopped'].includes(missions.store.mission(id)!.state)
    if (isOver()) return missions.take(id)
    try {
      return await order(missions, id, { type: 'decide', control: { action: 'resume' }, by: 'user', at })
    } catch (error) {
      // The mission's driver finished it or died at that moment. Resuming twice is harmless.
      if (error instanceof Refusal && (isOver() || error.code === 'driver_silent'))
        return this.#resume(id, at)
      throw error
    }
  }

  async #begin(request: MissionRequest): Promise<string> {
    const { missions, services, host } = this.#hosted
    if (request.type === 'plan')
      return startMission(missions, services, { root: request.root, owner: null, plan: request.plan })
    if (request.type === 'goal') return this.#planning.plan(request)
    const { id, at, command } = request
    const { root, owner } = missions.store.mission(id)!
    // The mission can do without its planner, and says so itself if no model is ready.
    if (owner !== null)
      await host.owners.open(existsSync(root) ? root : (at ?? root), owner).catch(() => undefined)
    if (command) say((await order(missions, id, { ...command, at })).text)
    else await this.#resume(id, at)
    return id
  }
}

export async function runMission(hosted: Hosted, link: CliLink, request: MissionRequest): Promise<number> {
  const foreground = new Foreground(
    hosted,
    request.interactive ? (question) => link.ask(question) as ReturnType<Ask> : undefined,
  )
  const interrupted = new Promise<true>((resolve) => link.onInterrupt(() => resolve(true)))
  const stopped = await Promise.race([foreground.drive(request), interrupted])
  if (stopped) await foreground.interrupt()
  else void interrupted.then(() => hosted.missions.close()) // The apply may have checks to run.
  return foreground.conclude(request, request.apply && !stopped)
}
