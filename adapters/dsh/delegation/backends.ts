import type { Backends, Errand } from '../../../actors/ports/delegation.ts'
import type { Route, TurnEnd } from '../../../actors/ports/host.ts'
import type { HostFacts, ModelFacts } from '../../../catalog/facts.ts'
import { messageOf } from '../../../catalog/refusal.ts'
import type { Agent, Context } from '../api.ts'
import { codeOf } from '../failures.ts'
import { textBlocks, textOf } from '../log.ts'
import { atMost, unlessAborted } from '../waiting.ts'

function registered(ctx: Context): HostFacts {
  const subagents = ctx.get('subagents')
  const providers: HostFacts['providers'] = {}
  for (const name of subagents?.list() ?? []) {
    const { capabilities, prepareContinuable } = subagents?.getProvider(name) ?? {}
    if (capabilities) providers[name] = { capabilities, continuable: prepareContinuable !== undefined }
  }
  const models = ctx.get('llm').listProviders()
  return { providers, models: Object.fromEntries(models.map(({ id }) => [id, {}])) }
}

/** What cannot be read is unknown, which rules no route out. */
async function modelsOf(ctx: Context, provider: string, routes: readonly Route[]) {
  const llm = ctx.get('llm')
  const listed = (await llm.listModels(provider).catch(() => [])).map(({ id }) => id)
  const wanted = routes.filter((route) => route.provider === provider).map(({ model }) => model)
  const factsOf = (model: string): Promise<ModelFacts> =>
    llm.resolveModelInfo(provider, model).then(
      ({ context, defaultMaxTokens, reasoning }) => ({
        contextWindow: context?.contextWindow,
        defaultMaxTokens,
        efforts: reasoning?.efforts.map(({ id }) => id) ?? [],
      }),
      () => ({}),
    )
  const entries = (listed.length > 0 ? listed : wanted).map(
    async (model) => [model, wanted.includes(model) ? await factsOf(model) : {}] as const,
  )
  return Object.fromEntries(await Promise.all(entries))
}

async function runErrand(ctx: Context, parent: Agent, errand: Errand, signal: AbortSignal): Promise<TurnEnd> {
  const { backend, label, prompt, maxDepth, resultSchema } = errand
  const { persona, allow, deny, routes } = errand.policy
  const subagents = ctx.get('subagents')
  if (!subagents) throw new Error('The host has no subagent backends')
  const run = await subagents.start(backend, {
    parent,
    signal,
    label,
    prompt: textBlocks(prompt),
    persona,
    maxDepth,
    agentOptions: routes[0],
    outputSchema: resultSchema,
    toolFilter: (allow ?? deny) && { allow, deny },
  })
  try {
    const { stopReason, output, structured, diagnostic } = await unlessAborted(run.result, signal)
    const text = resultSchema ? JSON.stringify(structured ?? null) : textOf(output)
    if (stopReason === 'completed') return { type: 'ended', text }
    if (stopReason === 'max-tokens') return { type: 'ended', text, cut: true }
    const message = diagnostic ?? `The backend ${backend} ended with "${stopReason}"`
    return { type: 'failed', code: stopReason, message, lasting: true }
  } finally {
    await atMost(2000, run.dispose())
  }
}

export function createBackends(ctx: Context, agentOf: (id: string) => Promise<Agent>): Backends {
  return {
    registered: () => registered(ctx),
    async facts(routes) {
      const { providers, models = {} } = registered(ctx)
      for (const provider of new Set(routes.map((route) => route.provider)))
        if (Object.hasOwn(models, provider)) models[provider] = await modelsOf(ctx, provider, routes)
      return { providers, models }
    },
    async run(errand, signal) {
      const end = await agentOf(errand.owner)
        .then((parent) => runErrand(ctx, parent, errand, signal))
        .catch((error: unknown): TurnEnd => ({
          type: 'failed',
          code: codeOf(error),
          message: messageOf(error),
          lasting: true,
        }))
      return signal.aborted ? { type: 'aborted' } : end
    },
  }
}
