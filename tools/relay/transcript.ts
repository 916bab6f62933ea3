// What the person at the relay reads.
import type { Message } from '../model/protocol.ts'
import type { Exchange, ModelRequest } from '../scripted-model.ts'

// The host puts "Error: " before a failed call's text.
const refused = /^(Error: )?\[[a-z][a-z0-9_]*\] /

const section = (title: string, text: string): string => `--- ${title} ---\n${text}`

const same = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b)

function messageText({ role, content, calls = [], callId: id }: Message, own: boolean): string {
  if (role === 'tool') return section(`result of ${id}`, content)
  const lines = calls.map((call) => `${call.id}: ${call.name} ${own ? '' : call.arguments}`.trim())
  if (own) return section('your reply', lines.join('\n') || '(text)')
  return section(role, [content, ...lines].filter(Boolean).join('\n'))
}

/** All that a request holds and `previous`, the last one shown of its conversation, did not. */
export function transcript(request: ModelRequest, previous?: Exchange): string {
  const sections: string[] = []
  if (request.system !== previous?.system) sections.push(section('system prompt', request.system))
  if (!same(request.toolSpecs, previous?.toolSpecs)) {
    const tools = request.toolSpecs.map(
      (tool) => `${tool.name}: ${tool.description}\nParameters: ${JSON.stringify(tool.parameters)}`,
    )
    sections.push(section('tools', tools.join('\n\n') || '(none)'))
  }
  const before = previous?.messages ?? []
  const grew = before.every((message, index) => same(message, request.messages[index]))
  if (!grew) sections.push('The host has rewritten the history. It now reads:')
  const answered = grew && previous?.reply !== undefined
  for (const [index, message] of request.messages.slice(grew ? before.length : 0).entries()) {
    sections.push(messageText(message, answered && index === 0 && message.role === 'assistant'))
  }
  return sections.join('\n\n') || 'The host asks again, with nothing new.'
}

function refusedCalls(requests: Exchange[]): string[] {
  const messages = requests.flatMap((request) => request.messages)
  const calls = new Map(messages.flatMap(({ calls: all = [] }) => all.map((call) => [call.id, call])))
  const results = new Map(messages.map(({ callId: id = '', content }) => [calls.get(id), content]))
  return [...results].flatMap(([call, result]) =>
    call && refused.test(result)
      ? [`${call.name} ${call.arguments}\n    ${result.replaceAll('\n', '\n    ')}`]
      : [],
  )
}

export function summary(conversations: { name: string; requests: Exchange[] }[]): string {
  let requestCount = 0
  let refusalCount = 0
  const lines = conversations.flatMap(({ name, requests }) => {
    const { role = 'other', task = '' } = requests.findLast(({ chore }) => !chore) ?? {}
    const tokens = requests.reduce((sum, { usage }) => sum + (usage ? usage.input + usage.output : 0), 0)
    const refusals = refusedCalls(requests)
    requestCount += requests.length
    refusalCount += refusals.length
    const title = `${name} ${role} ${task}`.trim()
    return [
      `${title}: requests ${requests.length}, estimated tokens ${tokens}`,
      ...refusals.map((text) => `  refused: ${text}`),
    ]
  })
  return [...lines, `In all: requests ${requestCount}, refused calls ${refusalCount}`].join('\n')
}
