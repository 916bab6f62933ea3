import type { IncomingHttpHeaders } from 'node:http'
import type { Message, Prompt, Protocol } from './protocol.ts'

export interface ModelRequest extends Prompt {
  /** All that the model reads, as JSON text, and its size. */
  raw: string
  bytes: number
  /** The names of the fields that the host sends to the provider beside the prompt. */
  fields: string[]
  headers: IncomingHttpHeaders
  /** The host's id of the conversation. */
  session: string
  tools: string[]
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
const hostContext = /^(<system-reminder>|Current runtime context[.:]|Time sampled while preparing)/

const isHostContext = ({ role, content }: Message): boolean => role === 'user' && hostContext.test(content)

export function parseRequest(
  protocol: Protocol,
  body: object,
  headers: IncomingHttpHeaders,
  signal: AbortSignal,
): ModelRequest {
  const prompt = protocol.read(body)
  const { system, toolSpecs, messages } = prompt
  const raw = JSON.stringify({ toolSpecs, system, messages })
  const tools = toolSpecs.map(({ name }) => name)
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
    ...prompt,
    fields: Object.keys(body),
    headers,
    raw,
    bytes: Buffer.byteLength(raw),
    session: String(headers['x-deepseek-harness-session-id'] ?? ''),
    tools,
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
