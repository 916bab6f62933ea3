// The scripted model of a host's trial. It runs inside the host, so a trial sends no request anywhere.
import { randomUUID } from 'node:crypto'
import type { Chunk, Dsh, ModelCall } from '../api.ts'

export type ScriptedCall = [tool: string, args: object]

export function trialModel({ ctx, LlmAdapter }: Dsh) {
  const route = { provider: `muster-trial-${randomUUID()}`, model: 'scripted' }
  const replies: ScriptedCall[][] = []
  const requests: { text: string; input: number; maxTokens: number | undefined }[] = []

  async function* stream({ system, tools, messages, maxTokens }: ModelCall): AsyncGenerator<Chunk> {
    const text = JSON.stringify([system, tools, messages.map(({ content }) => content)])
    // A token for every byte is the most that a provider can count.
    const input = Buffer.byteLength(text)
    requests.push({ text, input, maxTokens })
    const calls = replies.shift() ?? []
    for (const [index, [name, args]] of calls.entries()) {
      const block = { type: 'tool-call', id: `call-${randomUUID()}`, name, arguments: JSON.stringify(args) }
      yield { type: 'block-start', index, blockType: block.type }
      yield { type: 'tool-call-delta', index, id: block.id, name, argumentsDelta: block.arguments }
      yield { type: 'block-end', index, block }
    }
    yield { type: 'usage', usage: { inputTokens: input, outputTokens: 1 } }
    yield { type: 'finish', reason: { kind: calls.length > 0 ? 'tool-calls' : 'stop' } }
  }

  const remove = ctx.get('llm').registerAdapter([route.provider], Object.assign(new LlmAdapter(), { stream }))
  return { route, replies, requests, remove }
}
