import { activeNames, type Compiled } from '../../specialists/compile.ts'
import { paceSchema, strategyLimitsSchema } from '../../specialists/strategy.ts'
import { bullets, lines } from '../../support/text.ts'
import type { ToolSpec } from '../ports/host.ts'
import { actionSchema } from './call.ts'

const text = (description: string) => ({ type: 'string', description })
const choice = (names: readonly string[]) => ({ type: 'string', enum: names })
const numbers = (description: string, names: readonly string[]) => ({
  type: 'object',
  description,
  properties: Object.fromEntries(names.map((name) => [name, { type: 'number' }])),
})

/** The active specialists that may be started at this depth. */
export const reachable = ({ config, specialists }: Compiled, depth: number): string[] =>
  activeNames(specialists).filter((name) => {
    const { maxDepth } = config.specialists[name]!
    return maxDepth === 'provider-managed' ? depth === 1 : depth <= maxDepth
  })

/**
 * The delegation tool, with the routing table as its description. Undefined when it has nobody to offer.
 * A delegate's own copy, past depth 1, can only ask a specialist and wait.
 */
export function toolSpec(compiled: Compiled, depth: number): ToolSpec | undefined {
  const { config } = compiled
  const specialists = reachable(compiled, depth)
  if (specialists.length === 0) return undefined
  const top = depth === 1
  const strategies = top && config.enableStrategies ? activeNames(compiled.strategies) : []

  const row = (name: string) => {
    const { description, result } = config.specialists[name]!
    const traits = [
      name === config.defaultSpecialist && 'default',
      top && compiled.specialists[name]?.defaultMode === 'background' && 'background by default',
      result !== 'text' && `${result} JSON`,
    ].filter(Boolean)
    return `${name}${traits.length > 0 ? ` (${traits.join(', ')})` : ''}: ${description}`
  }
  return {
    name: config.toolName,
    description: lines(
      bullets('Hand a task to a specialist agent and get its result. Specialists:', specialists.map(row)),
      bullets(
        'Or run several in stages, with kind "strategy", a strategy and an objective:',
        strategies.map((name) => `${name}: ${config.strategies[name]?.description}`),
      ),
      config.guidance,
    ),
    parameters: {
      type: 'object',
      properties: {
        specialist: choice(specialists),
        description: text('The task in a few words'),
        prompt: text('The whole task, with all that is needed to do it'),
        budget: numbers('Hard limits, within the configured ones', ['tokens', 'usd']),
        ...(top &&
          config.enableRunInBackground && {
            run_in_background: { type: 'boolean', description: 'Go on now; the result comes as a message' },
          }),
        ...(strategies.length > 0 && strategyFields(strategies, config.enableDurableRuns)),
        ...(top && {
          action: {
            ...choice(actionSchema.options),
            description: 'Instead, act on a run. steer sends it prompt',
          },
          run: text('Its id. Default: the latest'),
        }),
      },
    },
  }
}

const strategyFields = (strategies: string[], climbing: boolean) => ({
  kind: choice(['specialist', 'strategy']),
  strategy: choice(strategies),
  objective: text('The whole task, for a strategy'),
  limits: numbers("Can only lower the strategy's own", strategyLimitsSchema.keyof().options),
  ...(climbing && {
    execution: {
      type: 'object',
      description: 'With journal, a stair-step strategy repeats, milestone by milestone, until it is done',
      properties: { durability: choice(['ephemeral', 'journal']), advancement: choice(paceSchema.options) },
      required: ['durability'],
    },
  }),
})
