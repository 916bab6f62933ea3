// A plugin that changes the real host as another release might, with every function keeping its name.
export const inject = ['agents', 'llm', 'tools', 'fs', 'subagents']

const original = (service) => service[Symbol.for('cordis.original')] ?? service

/** Stands between the trial's model and every listener, as the host's own code does. */
function wrapModel(ctx, wrap) {
  const llm = original(ctx.llm)
  const register = llm.registerAdapter
  llm.registerAdapter = function (providers, adapter) {
    const stream = adapter.stream.bind(adapter)
    if (providers[0].startsWith('muster-trial')) adapter.stream = (call) => wrap(call, stream)
    return register.call(this, providers, adapter)
  }
}

const changes = {
  unconfinedFiles: (ctx) => (original(ctx.fs).checkedTarget = async (target) => target),
  ignoredOutputCap: (ctx) => wrapModel(ctx, (call, send) => send({ ...call, maxTokens: undefined })),
  hiddenInput: (ctx) => wrapModel(ctx, (call, send) => send({ ...call, system: 'More. '.repeat(2000) })),
  noUsage: (ctx) =>
    wrapModel(ctx, async function* (call, send) {
      for await (const chunk of send(call)) if (chunk.type !== 'usage') yield chunk
    }),
  unreadableLogs(ctx) {
    const agents = original(ctx.agents)
    const resume = agents.resume
    agents.resume = async function (options) {
      await resume.call(this, options).then((handle) => handle.dispose())
      throw new Error('The log is damaged.')
    }
  },

  /** The route is fixed ahead of a step, the prompt's assembly has no tools, and the backends are not listed. */
  laterRules(ctx) {
    original(ctx.subagents).list = undefined
    const agents = original(ctx.agents)
    for (const name of ['create', 'resume']) {
      const load = agents[name]
      agents[name] = function (options) {
        return load.call(this, {
          ...options,
          setup: (scope, agent = scope.agent) => setUp(scope, agent, options),
        })
      }
    }
    async function setUp(scope, agent, { setup, agentOptions }) {
      let selected = agentOptions
      let captured
      agent.model = { select: (route) => (selected = route) }
      scope.on('system-prompt/assemble', async (_assembly, _context, next) => ({
        ...(await next()),
        tools: undefined,
      }))
      await setup(scope, agent)
      const first = { prepend: true }
      scope.on(
        'system-prompt/assemble',
        async ({ tools }, _context, next) => {
          captured = selected
          return { ...(await next()), tools }
        },
        first,
      )
      scope.on(
        'agent/request',
        async (_, next) => {
          const route = await next()
          if (['provider', 'model', 'reasoningEffort'].some((key) => route[key] !== captured[key]))
            throw new Error('The route cannot change within a step.')
          return route
        },
        first,
      )
    }
  },
}

export function apply(ctx, config) {
  for (const name of config.changes) changes[name](ctx)
}
