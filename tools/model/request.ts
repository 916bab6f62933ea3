import type { IncomingHttpHeaders } from 'node:http'

export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool'
  content: string
  tool_calls?: { id: string; function: { name: string; arguments: string } }[]
  tool_call_id?: string
}

/** A chat-completions request as the host sends it. */
export interface RequestBody {
  model: string
  messages: (Omit<Message, 'content'> & { content: string | { text?: string }[] | null })[]
  tools?: { function: { name: string; description: string; parameters: unknown } }[]
  max_tokens?: number
  reasoning_effort?: string
}

export interface ModelRequest {
  body: RequestBody
  /** The body as it was sent, and its size. */
  raw: string
  bytes: number
  /** The host's id of the conversation. */
  session: string
  model: string
  tools: string[]
  system: string
  /** Every message but the system prompt. */
  messages: Message[]
  /** Set when the host asks for its own housekeeping and not for an agent's next step. */
  chore: 'title' | 'compaction' | undefined
  role: 'work' | 'review' | 'primary' | 'other'
  /** The task and the text of the latest assignment; empty without one. */
  task: string
  assignment: string
  /** How many assignments the conversation has had. */
  round: number
  /** The model's replies since the latest assignment or, without one, since the latest user message. */
  step: number
  /** The latest tool result; empty without one. */
  lastResult: string
  /** The latest user message or tool result, leaving out the host's own context. */
  lastMessage: string
  /** Aborts when the host hangs up. */
  signal: AbortSignal
}

const assignmentLine = /^Assignment: (work|review) (\S+)(?:\r?\n|$)/
// The host sends its own context as user messages, and only their wording tells them apart.
const hostContext = /^(<system-reminder>|Current runtime context[.:])/

const isHostContext = ({ role, content }: Message): boolean => role === 'user' && hostContext.test(content)

const textOf = (content: RequestBody['messages'][number]['content']): string =>
  Array.isArray(content) ? content.map((part) => part.text ?? '[image]').join('') : (content ?? '')

export function parseRequest(raw: string, headers: IncomingHttpHeaders, signal: AbortSignal): ModelRequest {
  const body = JSON.parse(raw) as RequestBody
  const all = body.messages.map((message) => ({ ...message, content: textOf(message.content) }))
  const messages = all.filter(({ role }) => role !== 'system')
  const tools = (body.tools ?? []).map((tool) => tool.function.name)
  // Compaction repeats the conversation's tools, so only its header gives it away.
  const chore = headers['x-deepseek-harness-compact'] ? 'compaction' : tools.length ? undefined : 'title'

  const spoken = messages.filter((message) => !isHostContext(message))
  const prompts = spoken.filter(({ role }) => role === 'user')
  const assignments = prompts.filter(({ content }) => assignmentLine.test(content))
  const assignment = assignments.at(-1)
  const [, duty, task = ''] = assignmentLine.exec(assignment?.content ?? '') ?? []
  const start = assignment ?? prompts.at(-1)
  const role =
    (duty as 'work' | 'review' | undefined) ?? (tools.includes('swarm_launch') ? 'primary' : 'other')

  return {
    body,
    raw,
    bytes: Buffer.byteLength(raw),
    session: String(headers['x-deepseek-harness-session-id'] ?? ''),
    model: body.model,
    tools,
    system: all.flatMap((message) => (message.role === 'system' ? [message.content] : [])).join('\n\n'),
    messages,
    chore,
    role: chore ? 'other' : role,
    task,
    assignment: assignment?.content ?? '',
    round: assignments.length,
    step: spoken.slice(start ? spoken.indexOf(start) : 0).filter((each) => each.role === 'assistant').length,
    lastResult: spoken.findLast((message) => message.role === 'tool')?.content ?? '',
    lastMessage: spoken.findLast((message) => message.role !== 'assistant')?.content ?? '',
    signal,
  }
}
