// The Anthropic-style protocol, in which DSH 0.2 calls DeepSeek.
import { textOf, type Content, type Message, type Protocol } from './protocol.ts'

type Block =
  | { type: 'text' | 'image'; text?: string }
  | { type: 'tool_use'; id: string; name: string; input: unknown }
  | { type: 'tool_result'; tool_use_id: string; content: Content }

interface Body {
  model: string
  system?: Content
  messages: { role: 'user' | 'assistant' | 'system'; content: string | Block[] }[]
  tools?: { name: string; description: string; input_schema: unknown }[]
  max_tokens?: number
  output_config?: { effort?: string }
}

const errorTypes: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
}

const event = (type: string, fields: object = {}): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`

/** The host joins all that comes between two replies into one message, with a block for each part. */
const userMessages = (blocks: Block[]): Message[] =>
  blocks.flatMap((block): Message | [] => {
    if (block.type === 'tool_use') return []
    if (block.type !== 'tool_result') return { role: 'user', content: textOf([block]) }
    return { role: 'tool', content: textOf(block.content), callId: block.tool_use_id }
  })

const proseOf = (blocks: Block[]): string =>
  blocks.map((block) => (block.type === 'text' ? block.text : '')).join('')

const assistantMessage = (blocks: Block[]): Message => ({
  role: 'assistant',
  content: proseOf(blocks),
  calls: blocks.flatMap((block) =>
    block.type === 'tool_use'
      ? { id: block.id, name: block.name, arguments: JSON.stringify(block.input) }
      : [],
  ),
})

export const messages: Protocol = {
  path: '/v1/messages',

  read(body) {
    const {
      model,
      system,
      messages: sent,
      tools = [],
      max_tokens: maxTokens,
      output_config: output,
    } = body as Body
    const all = sent.map(({ role, content }) => ({
      role,
      blocks: typeof content === 'string' ? [{ type: 'text' as const, text: content }] : content,
    }))
    const updates = all.flatMap(({ role, blocks }) => (role === 'system' ? proseOf(blocks) : []))
    return {
      model,
      maxTokens,
      effort: output?.effort,
      system: [textOf(system), ...updates].filter(Boolean).join('\n\n'),
      toolSpecs: tools.map(({ name, description, input_schema }) => ({
        name,
        description,
        parameters: input_schema,
      })),
      messages: all.flatMap(({ role, blocks }) =>
        role === 'system' ? [] : role === 'user' ? userMessages(blocks) : assistantMessage(blocks),
      ),
    }
  },

  events({ text, calls, cut, finish, usage }) {
    const blocks = calls.map(({ id, name, arguments: json }): object[] => [
      { type: 'tool_use', id, name, input: {} },
      { type: 'input_json_delta', partial_json: json },
    ])
    if (text)
      blocks.unshift([
        { type: 'text', text: '' },
        { type: 'text_delta', text },
      ])
    const input = usage && { input_tokens: usage.input - usage.cached, cache_read_input_tokens: usage.cached }
    return [
      event('message_start', {
        message: { type: 'message', role: 'assistant', content: [], usage: { ...input } },
      }),
      ...blocks.flatMap(([content_block, delta], index) => [
        event('content_block_start', { index, content_block }),
        event('content_block_delta', { index, delta }),
        event('content_block_stop', { index }),
      ]),
      event('message_delta', {
        delta: { stop_reason: finish ?? (cut ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn') },
        usage: usage && { output_tokens: usage.output },
      }),
      event('message_stop'),
    ]
  },

  errorBody: (status, message) => ({
    type: 'error',
    error: { type: errorTypes[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error'), message },
  }),
}
