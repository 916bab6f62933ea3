// Mends the tool calls in a reply before the host logs it, so that all tools take arguments as they were meant.
import { asMeant } from '../../../schemas/arguments.ts'
import { isObject, jsonFault, parsed } from '../../../schemas/json.ts'
import { faultText } from '../../../support/refusal.ts'
import type { Chunk, Execution, ModelCall } from '../api.ts'

/**
 * Arguments that are no JSON object are logged as text in this field. As they came, one release would drop the
 * reply without a word, and some servers would refuse every later request of the conversation.
 */
const unreadable = 'unreadable_arguments'

/** Why a call that was logged in that way is refused. */
export function unreadableFault({ arguments: args }: Execution): string | undefined {
  const text = isObject(args) ? args[unreadable] : undefined
  if (typeof text !== 'string') return undefined
  return faultText(
    jsonFault(text, 'The arguments are') ?? {
      code: 'invalid_field',
      what: 'The arguments are not a JSON object.',
      next: 'Give each by its name.',
    },
  )
}

function mended(text: string, schema: object): string {
  const given = text.trim() ? parsed(text) : {}
  const meant = asMeant({ ...schema, type: 'object' }, given, { strict: true })
  if (!isObject(meant)) return JSON.stringify({ [unreadable]: text })
  return text.trim() && JSON.stringify(meant) === JSON.stringify(given) ? text : JSON.stringify(meant)
}

export async function* withMendedCalls(call: ModelCall, chunks: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
  let hasMended = false
  for await (const chunk of chunks) {
    if (chunk.type === 'block-end' && chunk.block.type === 'tool-call') {
      const { name, arguments: given = '' } = chunk.block
      const args = mended(given, call.tools?.find((tool) => tool.name === name)?.parameters ?? {})
      hasMended ||= args !== given
      yield { ...chunk, block: { ...chunk.block, arguments: args } }
    } else if (chunk.type === 'finish' && hasMended && isAboutArguments(chunk)) {
      yield { type: 'finish', reason: { kind: 'tool-calls' } }
    } else yield chunk
  }
}

/** The reply came whole, and the host refuses it for its arguments alone. */
const isAboutArguments = ({ reason: { failure } }: Extract<Chunk, { type: 'finish' }>): boolean =>
  failure?.code === 'MALFORMED_RESPONSE' && /tool input|expected a JSON object/.test(failure.message)
