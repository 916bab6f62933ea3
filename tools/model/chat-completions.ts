// The OpenAI-style protocol, in which DSH 0.1.0 calls DeepSeek.
import { textOf, type Content, type Message, type Prompt, type Protocol } from './protocol.ts'

interface Body {
  model: string
  messages: {
    role: Message['role'] | 'system'
    content: Content
    tool_calls?: { id: string; function: { name: string; arguments: string } }[]
    tool_call_id?: string
  }[]
  tools?: { function: Prompt['toolSpecs'][number] }[]
  max_tokens?: number
  reasoning_effort?: string
}

const chunk = (delta: object, finish_reason?: string, usage?: object): string =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`

export const chatCompletions: Protocol = {
  path: '/chat/completions',

  read(body) {
    const { model, messages, tools = [], max_tokens: maxTokens, reasoning_effort: effort } = body as Body
    return {
      model,
      maxTokens,
      effort,
      system: messages
        .flatMap(({ role, content }) => (role === 'system' ? textOf(content) : []))
        .join('\n\n'),
      toolSpecs: tools.map((tool) => tool.function),
      messages: messages.flatMap(({ role, content, tool_calls: calls, tool_call_id: callId }) =>
        role === 'system'
          ? []
          : {
              role,
              content: textOf(content),
              calls: calls?.map((call) => ({ id: call.id, ...call.function })),
              callId,
            },
      ),
    }
  },

  events({ text, calls, cut, finish, usage }) {
    const toolCalls = calls.map(({ id, ...call }, index) => ({ index, id, type: 'function', function: call }))
    return [
      chunk({ role: 'assistant' }),
      chunk({ content: text, ...(calls.length > 0 && { tool_calls: toolCalls }) }),
      chunk(
        {},
        finish ?? (cut ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop'),
        usage && {
          prompt_tokens: usage.input,
          prompt_cache_hit_tokens: usage.cached,
          prompt_cache_miss_tokens: usage.input - usage.cached,
          completion_tokens: usage.output,
          total_tokens: usage.input + usage.output,
        },
      ),
      'data: [DONE]\n\n',
    ]
  },

  errorBody: (_, message) => ({ error: { message } }),
}
