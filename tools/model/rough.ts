// Makes a script behave as real providers and models do on a bad day.
import { hash } from 'node:crypto'
import type { Script } from '../scripted-model.ts'
import { combine, dropStream, fail, say, type Reply } from './reply.ts'
import type { ModelRequest } from './request.ts'

/** Gives the reply that the host gets. `counts` says that it does what the script meant. */
type Mishap = (meant: Reply, request: ModelRequest) => Reply & { counts?: true }

const editArguments = (reply: Reply, edit: (text: string) => string): Reply => ({
  ...reply,
  calls: reply.calls?.map((call) => ({ ...call, arguments: edit(call.arguments) })) ?? [],
})

/** Every value as JSON text, as a model writes it that thinks of arguments as strings. */
const stringly = (text: string): string =>
  JSON.stringify(
    Object.fromEntries(
      Object.entries(JSON.parse(text) as object).map(([key, value]) => [
        key,
        typeof value === 'string' ? value : JSON.stringify(value),
      ]),
    ),
  )

/** Each with its share of all requests. Together they hit one request in four. */
const mishaps = {
  'dropped stream': [0.03, () => dropStream()],
  'dropped connection': [0.01, () => ({ drop: 'before the headers' })],
  'rate limit': [0.03, () => fail(429, 'Rate limit reached')],
  'rate limit with Retry-After': [0.01, () => fail(429, 'Rate limit reached', { 'retry-after': '2' })],
  'server error': [0.02, () => fail(503, 'The server is overloaded')],
  'out of resources': [0.01, () => ({ text: 'I', finish: 'insufficient_system_resource' })],
  'empty reply': [0.01, () => say('')],
  'cut reply': [0.02, (meant, { maxTokens = 0 }) => ({ ...meant, usage: { output: maxTokens + 1 } })],
  'broken JSON': [0.03, (meant) => editArguments(meant, (text) => text.slice(0, -1))],
  'arguments as text': [0.03, (meant) => ({ ...editArguments(meant, stringly), counts: true })],
  'arguments encoded twice': [0.01, (meant) => ({ ...editArguments(meant, JSON.stringify), counts: true })],
  'no usage': [0.01, (meant) => ({ ...meant, usage: null, counts: true })],
  'prose for a call': [0.03, () => say('Let me now go on with the next step.')],
} satisfies Record<string, [number, Mishap]>

export type MishapName = keyof typeof mishaps

function mishapOf(draw: number): MishapName | undefined {
  for (const [name, [share]] of Object.entries(mishaps)) if ((draw -= share) < 0) return name as MishapName
  return undefined
}

/**
 * The same seed gives each role and task the same mishaps in the same order. `script` sees as `step` only the
 * replies that arrived as it meant them, so it repeats what was lost, as a model would. `met` counts the mishaps.
 */
export function rough(script: Script, seed: number, met: Partial<Record<MishapName, number>> = {}): Script {
  const draws = new Map<string, number>()
  const steps = new Map<string, number>()
  return async (request) => {
    const { role, task, session, round } = request
    const [who, where] = [`${seed} ${role} ${task}`, `${session} ${round}`]
    const step = steps.get(where) ?? 0
    const given = await script({ ...request, step })
    const meant = Array.isArray(given) ? combine(given) : given
    draws.set(who, (draws.get(who) ?? 0) + 1)
    const name = mishapOf(hash('sha1', `${who} ${draws.get(who)}`, 'buffer').readUInt32BE() / 2 ** 32)
    const { counts, ...reply } = name
      ? (mishaps[name][1] as Mishap)(meant, request)
      : { ...meant, counts: true }
    if (name) met[name] = (met[name] ?? 0) + 1
    if (counts) steps.set(where, step + 1)
    return reply
  }
}
