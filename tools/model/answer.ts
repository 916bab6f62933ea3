import { createHash, randomUUID } from 'node:crypto'
import type { Answer } from './protocol.ts'
import type { Reply } from './reply.ts'
import type { ModelRequest } from './request.ts'

const bytesPerToken = 4
const cacheBlockTokens = 64

const tokensOf = (bytes: number): number => Math.ceil(bytes / bytesPerToken)

/** The tokens of the longest prefix that `seen` holds, as a provider's cache would find it. Adds this request's. */
function cachedTokens({ model, toolSpecs, system, messages }: ModelRequest, seen: Set<string>): number {
  const hash = createHash('sha1').update(model)
  let bytes = 0
  let cachedBytes = 0
  for (const part of [toolSpecs, system, ...messages]) {
    const text = JSON.stringify(part)
    const prefix = hash.update(text).copy().digest('base64')
    bytes += Buffer.byteLength(text)
    if (seen.has(prefix)) cachedBytes = bytes
    seen.add(prefix)
  }
  return Math.floor(cachedBytes / bytesPerToken / cacheBlockTokens) * cacheBlockTokens
}

/** A reply as a provider would give it: cut at the output cap, and with its usage. */
export function answerOf(
  request: ModelRequest,
  { text = '', calls = [], usage: given, finish, cutAt }: Reply,
  seen: Set<string>,
): Answer {
  const limit = cutAt ?? request.maxTokens ?? Infinity
  const written = text + calls.map((call) => call.name + call.arguments).join('')
  const wanted = given?.output ?? tokensOf(Buffer.byteLength(written))
  const cut = wanted > limit
  const input = given?.input ?? tokensOf(request.bytes)
  const estimate = cachedTokens(request, seen)
  const cached = given?.cached ?? (given?.input === undefined ? estimate : 0)
  const usage = given === null ? undefined : { input, cached, output: Math.min(wanted, limit) }

  if (cut)
    return { text: Buffer.from(text).toString('utf8', 0, limit * bytesPerToken), calls: [], cut, usage }
  return {
    text,
    calls: calls.map((call) => ({ id: `call_${randomUUID().slice(0, 13)}`, ...call })),
    cut,
    finish,
    usage,
  }
}
