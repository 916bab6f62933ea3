import type { Backends, ExternalJob } from '../../../actors/ports/delegation.ts'
import type { Route, TurnEnd } from '../../../actors/ports/host.ts'
import type { HostFacts, ModelFacts } from '../../../specialists/host-facts.ts'
import { messageOf } from '../../../support/refusal.ts'
import type { Agent, Context } from '../api.ts'
import { failureCodeOf } from '../failures.ts'
import { textBlocks, textOfBlocks } from '../log.ts'
import { backendsOf, startExternal } from '../releases/calls.ts'
import { atMost, unlessAborted } from '../waiting.ts'
import { tiedToHost } from './processes.ts'

function registered(ctx: Context): HostFacts {
  const subagents = ctx.get('subagents')
  const providers = subagents ? backendsOf(subagents) : {}
  const models = ctx.get('llm').listProviders()
  return { providers, models: Object.fromEntries(models.map(({ id }) => [id, {}])) }
}

/**
 * A provider may take models that the host's list lacks, so only one that its plugin rejects is left out.
 * What cannot be read is unknown, which rules no route out.
 */
async function modelsOf(ctx: Context, provider: string, routes: readonly Route[]) {
  const llm = ctx.get('llm')
  const listed = await llm.listModels(provider).catch(() => [])
  const models: Record<string, ModelFacts> = Object.fromEntries(listed.map(({ id }) => [id, {}]))
  for (const { model } of routes.filter((route) => route.provider === provider))
    try {
      const { context, defaultMaxTokens, reasoning } = await llm.resolveModelInfo(provider, model)
      const efforts = reasoning?.efforts.map(({ id }) => id) ?? []
      const unlisted = listed.length > 0 && !listed.some(({ id }) => id === model)
      models[model] = { contextWindow: context?.contextWindow, defaultMaxTokens, efforts, unlisted }
    } catch (error) {
      if (failureCodeOf(error) !== 'UNKNOWN_MODEL') models[model] = {}
    }
  return models
}

async function runExternal(
  ctx: Context,
  parent: Agent,
  job: ExternalJob,
  signal: AbortSignal,
): Promise<TurnEnd> {
  const { backend, label, prompt, maxDepth, resultSchema } = job
  const { persona, allow, deny, routes } = job.policy
  const subagents = ctx.get('subagents')
  if (!subagents) throw new Error('The host has no subagent backends')
  const request = {
    parent,
    signal,
    label,
    prompt: textBlocks(prompt),
    persona,
    maxDepth,
    agentOptions: routes[0],
    outputSchema: resultSchema,
    toolFilter: (allow ?? deny) && { allow, deny },
  }
  const run = await tiedToHost(() => startExternal(subagents, backend, request))
  try {
    const { stopReason, output, structured, diagnostic } = await unlessAborted(run.result, signal)
    const text = resultSchema ? JSON.stringify(structured ?? null) : textOfBlocks(output)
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
    async run(job, signal) {
      const end = await agentOf(job.owner)
        .then((parent) => runExternal(ctx, parent, job, signal))
        .catch((error: unknown): TurnEnd => ({
          type: 'failed',
          code: failureCodeOf(error),
          message: messageOf(error),
          lasting: true,
        }))
      return signal.aborted ? { type: 'aborted' } : end
    },
  }
}
