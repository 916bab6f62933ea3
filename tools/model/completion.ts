import { createHash, randomUUID } from 'node:crypto'
import type { Reply, Usage } from './reply.ts'
import type { ModelRequest } from './request.ts'

const bytesPerToken = 4
const cacheBlockTokens = 64

const tokensOf = (bytes: number): number => Math.ceil(bytes / bytesPerToken)

/** The tokens of the longest prefix that `seen` holds, as a provider's cache would find it. Adds this request's. */
function cachedTokens({ body }: ModelRequest, seen: Set<string>): number {
  const hash = createHash('sha1').update(body.model)
  let bytes = 0
  let cachedBytes = 0
  for (const part of [body.tools ?? [], ...body.messages]) {
    const text = JSON.stringify(part)
    const prefix = hash.update(text).copy().digest('base64')
    bytes += Buffer.byteLength(text)
    if (seen.has(prefix)) cachedBytes = bytes
    seen.add(prefix)
  }
  return Math.floor(cachedBytes / bytesPerToken / cacheBlockTokens) * cacheBlockTokens
}

/** The chunks that carry a reply, and the usage that they report. */
export function complete(
  request: ModelRequest,
  { text = '', calls = [], usage: given }: Reply,
  seen: Set<string>,
): { chunks: object[]; usage: Usage | undefined } {
  const limit = request.body.max_tokens ?? Infinity
  const written = text + calls.map((call) => call.name + call.arguments).join('')
  const wanted = given?.output ?? tokensOf(Buffer.byteLength(written))
  const cut = wanted > limit
  const input = given?.input ?? tokensOf(request.bytes)
  const estimate = cachedTokens(request, seen)
  const cached = given?.cached ?? (given?.input === undefined ? estimate : 0)
  const usage = given === null ? undefined : { input, cached, output: Math.min(wanted, limit) }

  const toolCalls = calls.map((call, index) => ({
    index,
    id: `call_${randomUUID().slice(0, 13)}`,
    type: 'function',
    function: call,
  }))
  const delta = cut
    ? { content: Buffer.from(text).toString('utf8', 0, limit * bytesPerToken) }
    : { content: text, ...(calls.length > 0 && { tool_calls: toolCalls }) }
  const finish = cut ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop'
  const chunks = [
    { choices: [{ index: 0, delta: { role: 'assistant', ...delta } }] },
    {
      choices: [{ index: 0, delta: {}, finish_reason: finish }],
      usage: usage && {
        prompt_tokens: input,
        prompt_cache_hit_tokens: cached,
        prompt_cache_miss_tokens: input - cached,
        completion_tokens: usage.output,
        total_tokens: input + usage.output,
      },
    },
  ]
  return { chunks, usage }
}
