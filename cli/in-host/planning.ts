// The planner of `muster run GOAL`, and the person who reads its plan.
import { stringify } from 'yaml'
import { order } from '../../actors/mission/commands.ts'
import type { OwnerTurnEnd } from '../../actors/ports/host.ts'
import { missionView } from '../../actors/view/mission.ts'
import { statusText } from '../../actors/view/text.ts'
import type { Hosted } from '../../app/hosted.ts'
import { planningPrompt } from '../../app/primary.ts'
import { parseDocument } from '../../schemas/document.ts'
import { asReply, faultText, refusal, Refusal } from '../../support/refusal.ts'
import { clip, fenced, paragraphs } from '../../support/text.ts'
import { say } from '../output.ts'
import type { Ask, HostRequest } from './request.ts'

const reminder =
  'No mission is launched, and nobody can answer you here. Call swarm_launch now, or say in full why the goal cannot be planned.'

export function textOfEnd(end: OwnerTurnEnd): string {
  if (end.type === 'failed')
    return `The model request failed (${end.code}): ${end.message.replace(/\.?$/, '.')}`
  if (end.type === 'refused') return end.faults.map(faultText).join('\n')
  return end.type === 'ended' ? end.text : ''
}

/** One turn of the planner. Why it failed before it had read the message shows in how it ended. */
export async function tell(
  { host, usage }: Hosted,
  conversation: string,
  text: string,
): Promise<OwnerTurnEnd> {
  await host.owners.wake(conversation, text, 'read-only').catch(() => undefined)
  const end = await host.owners.idle(conversation)
  await usage.recorded()
  return end
}

export class Planning {
  readonly #hosted: Hosted
  readonly #ask: Ask | undefined
  #conversation: string | undefined
  /** An edit that could not be read, for the next try. */
  #unread: string | undefined

  constructor(hosted: Hosted, ask: Ask | undefined) {
    this.#hosted = hosted
    this.#ask = ask
  }

  /** The planner's latest mission or draft. */
  get mission(): string | undefined {
    const owner = this.#conversation
    return owner && this.#hosted.missions.store.missions({ kind: 'mission', owner, limit: 1 })[0]?.id
  }

  /** Returns the mission, which is a draft if the user wants no more than that. */
  async plan({ root, goal, draft }: Extract<HostRequest, { type: 'goal' }>): Promise<string> {
    const hosted = this.#hosted
    const conversation = (this.#conversation = await hosted.host.owners.open(root))
    const prompt = await planningPrompt(hosted, goal.trim(), { conversation, directory: root })
    say('Planning.')
    hosted.usage.planning(conversation)
    hosted.approvals.require(conversation, draft || this.#ask !== undefined)
    let end = await tell(hosted, conversation, prompt)
    for (let reply: string | undefined; end.type === 'ended' && !this.mission && reply !== reminder;) {
      if (end.text) say(`\n${end.text}\n`)
      const answer = await this.#ask?.({ type: 'line', prompt: 'Your answer: ' })
      reply = answer?.trim() || reminder
      end = await tell(hosted, conversation, reply)
    }
    if (end.type === 'refused' && !this.mission) throw new Refusal(end.faults)
    if (!this.mission)
      throw refusal(
        'not_launched',
        `The primary agent launched no mission. ${clip(textOfEnd(end), 2000)}`.trim(),
        end.type === 'failed'
          ? 'Check the provider and its settings in DSH, then run it again.'
          : 'Try a clearer goal, or write a plan and use --plan.',
      )
    if (this.#ask && !draft) await this.#review(this.#ask)
    return this.mission
  }

  async #review(ask: Ask): Promise<void> {
    const { missions } = this.#hosted
    for (let shown = ''; ;) {
      const id = this.mission!
      const view = missionView(missions.stateOf(id))
      if (!view.draft) return
      if (shown !== statusText(view)) say(`\n${(shown = statusText(view))}\n`)
      const reply = (
        await ask({ type: 'line', prompt: 'go, edit, quit, or a comment for the planner: ' })
      )?.trim()
      if (reply === undefined || /^(q|quit|no?)$/i.test(reply)) return
      try {
        if (/^(go?|y|yes)$/i.test(reply))
          await order(missions, id, { type: 'decide', control: { action: 'launch' }, by: 'user' })
        else if (/^(e|edit)$/i.test(reply)) await this.#edit(ask, id, view.draft.plan)
        else if (reply) await this.#comment(id, reply, view.draft.edited && view.draft.plan)
      } catch (error) {
        say(asReply(error).text)
      }
    }
  }

  async #edit(ask: Ask, id: string, plan: unknown): Promise<void> {
    const text = await ask({ type: 'edit', text: this.#unread ?? stringify(plan) })
    if (text === null) return say('The editor failed, so the plan is as it was. EDITOR names the one to use.')
    this.#unread = text
    await order(this.#hosted.missions, id, { type: 'save', plan: parseDocument(text, 'The plan') })
    this.#unread = undefined
  }

  async #comment(id: string, comment: string, edited: unknown): Promise<void> {
    const conversation = this.#conversation!
    say('Planning.')
    this.#hosted.usage.woken(conversation, id)
    const text = paragraphs(
      Boolean(edited) && `The user has edited your plan to this:\n${fenced(JSON.stringify(edited))}`,
      `The user has read the plan, and says:\n${fenced(comment)}`,
      'If that calls for a change, call swarm_launch again with the whole plan and the same goal. Otherwise answer them.',
    )
    const words = textOfEnd(await tell(this.#hosted, conversation, text))
    if (words) say(`\n${words}\n`)
  }
}
