// The planner of a run from the terminal. Nobody watches it, so it gets few tools and a budget.
import type { Account, Outage, Route } from '../../../actors/ports/host.ts'
import { Refusal } from '../../../support/refusal.ts'
import type { Agent, AgentContext } from '../api.ts'
import { routeRequests } from '../requests/failover.ts'
import { createMeter, type ConversationMeter, type MeteredSession } from '../requests/meter.ts'
import { overridePrompt } from '../requests/prompt.ts'
import type { Providers } from '../requests/retries.ts'
import { bashSpec } from '../shell/bash-tool.ts'

const planningTools = ['bash', 'read', 'read_image', 'glob', 'grep', 'skill']

const instructions =
  'You plan missions for a team of agents, and decide when a mission needs it. You only read the project. The user reads your replies in a terminal.'

export type Planners = ReturnType<typeof createPlanners>

/** `newAccount` is asked for each turn. Its `reserve` rejects with a refusal once the budget is spent. */
export function createPlanners(
  meters: Map<string, ConversationMeter>,
  providers: Providers,
  newAccount: () => Account,
  onWaiting: (outage: Outage) => void,
) {
  const refusals = new WeakMap<Agent, Refusal>()

  return {
    async configure(
      scope: AgentContext,
      agent: Agent,
      route: Route,
      ownTools: readonly string[],
    ): Promise<void> {
      let account = newAccount()
      let waitsOn: string | undefined
      scope.on('session/event', (session, { type }) => {
        if (session !== agent.session || type !== 'turn/start') return
        account = newAccount()
        refusals.delete(agent)
      })
      const turnSession: MeteredSession = {
        reserve: (request) =>
          account.reserve(request).catch((error: unknown) => {
            if (error instanceof Refusal) refusals.set(agent, error)
            throw error
          }),
        settle: (grant, used) => account.settle(grant, used),
        observe(activity) {
          const outage = activity.type === 'waiting' ? activity.outage : undefined
          if (outage && outage.code !== waitsOn) onWaiting(outage)
          waitsOn = outage?.code
        },
      }
      const meter = createMeter(turnSession, new AbortController().signal, () => {})
      meters.set(agent.id, meter)
      scope.effect(() => () => meters.delete(agent.id))

      const tools = scope.get('tools')
      const present = new Set(tools.schemas(agent).map(({ name }) => name))
      const allow = [...planningTools, ...ownTools].filter((name) => present.has(name))
      tools.restrict({ allow })
      const context = `The project is in ${agent.session.header.cwd}`
      const override = {
        tools: new Set(allow),
        instructions,
        keepsAdvice: false,
        keepsPersona: false,
        context,
        bash: bashSpec(false),
      }
      overridePrompt(scope, agent, meter, override)
      await routeRequests(
        scope,
        agent,
        { routes: [route], failover: false },
        { turnSession, meter, providers },
      )
    },

    /** Returns the refusal, if the planner's last turn ran out of budget. */
    refusalOf: (agent: Agent): Refusal | undefined => refusals.get(agent),
  }
}
