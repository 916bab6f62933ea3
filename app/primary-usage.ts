import { order, type MissionCommand } from '../actors/mission/commands.ts'
import type { Missions } from '../actors/runtime/missions.ts'
import type { Owners } from '../actors/ports/host.ts'

/** Charges a mission with the turns in which its primary plans it or is woken about it, but not with other chat. */
export class PrimaryUsage {
  readonly #missions: Missions
  readonly #owners: Owners
  /** The current turn of each conversation. `early` holds the requests made before its mission existed. */
  readonly #turns = new Map<string, { mission?: string; early: MissionCommand[] }>()
  #recording: Promise<unknown> = Promise.resolve()

  constructor(missions: Missions, owners: Owners) {
    this.#missions = missions
    this.#owners = owners
    owners.onUsage((conversation, route, used) => {
      const turn = this.#turns.get(conversation)
      if (turn?.mission) this.#record(conversation, turn.mission, [{ type: 'primary', route, used }])
      else turn?.early.push({ type: 'primary', route, used })
    })
  }

  planning(conversation: string): void {
    this.#turns.set(conversation, { early: [] })
  }

  /** Unlike a launch, a draft does not end the turn, so the turn's later requests count too. */
  drafted(conversation: string, mission: string): void {
    const early = this.#turns.get(conversation)?.early ?? []
    this.woken(conversation, mission)
    this.#record(conversation, mission, early)
  }

  launched(conversation: string, mission: string): void {
    this.#record(conversation, mission, this.#turns.get(conversation)?.early ?? [])
    this.#turns.delete(conversation)
  }

  woken(conversation: string, mission: string): void {
    this.#turns.set(conversation, { mission, early: [] })
  }

  async recorded(): Promise<void> {
    await this.#recording
  }

  #record(conversation: string, mission: string, requests: readonly MissionCommand[]): void {
    const turn = this.#turns.get(conversation)
    const forget = () => this.#turns.get(conversation) === turn && this.#turns.delete(conversation)
    void this.#owners.idle(conversation).then(forget, forget)
    // The figure is only shown, so a failure to store it must not disturb the conversation.
    const recording = Promise.allSettled(requests.map((request) => order(this.#missions, mission, request)))
    this.#recording = Promise.all([this.#recording, recording]).then(() => undefined)
  }
}
