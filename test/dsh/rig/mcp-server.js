// An MCP server on standard input and output, with two tools.
import { createInterface } from 'node:readline'

const inputSchema = { type: 'object', properties: { id: { type: 'integer' } } }
const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'tickets', version: '1.0.0' },
  }),
  'tools/list': () => ({ tools: ['get_ticket', 'delete_ticket'].map((name) => ({ name, inputSchema })) }),
  'tools/call': (call) => ({
    content: [{ type: 'text', text: `Ticket ${JSON.stringify(call.arguments.id)}` }],
  }),
}

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line)
  const answer = answers[method]
    ? { result: answers[method](params) }
    : { error: { code: -32_601, message: method } }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
}
