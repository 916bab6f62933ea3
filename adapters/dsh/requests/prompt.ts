// The system prompt and the tool list of an agent that Muster runs.
import type { ToolSpec } from '../../../actors/ports/host.ts'
import type { Agent, AgentContext, Assembly } from '../api.ts'
import type { ConversationMeter } from './meter.ts'
import { isPersona, isRequiredContext, toolsOf } from '../releases/calls.ts'

export interface PromptOverride {
  tools: ReadonlySet<string>
  /** Is listed in place of the host's. */
  bash: ToolSpec
  instructions: string
  /** Whether the host's advice on using each tool stays. */
  keepsAdvice: boolean
  /** Whether the persona of the host's profile or preset stays. */
  keepsPersona: boolean
  /** What differs between agents is sent as a message, so that their requests share a cached prefix. */
  context: string
}

/** An approval is never given, so the arguments that ask for one are only noise. */
function withoutEscalation(tool: ToolSpec): ToolSpec {
  const properties = { ...(tool.parameters.properties as Record<string, unknown>) }
  if (!('sandbox_permissions' in properties)) return tool
  delete properties.sandbox_permissions
  delete properties.justification
  return { ...tool, parameters: { ...tool.parameters, properties } }
}

/** Free text goes in as a variable, which the host does not read as a template. */
function overridden(
  assembly: Assembly,
  { tools, bash, instructions, keepsAdvice, keepsPersona, context }: PromptOverride,
): Assembly {
  const kept = assembly.sections.filter(({ name }) =>
    name.startsWith('tool:') ? keepsAdvice && tools.has(name.slice(5)) : keepsPersona && isPersona(name),
  )
  const offered = assembly.tools?.filter(({ name }) => tools.has(name))
  return {
    ...assembly,
    sections: [...kept, { name: 'muster', text: '{{muster_instructions}}' }],
    contexts: [
      ...assembly.contexts.filter(({ name }) => isRequiredContext(name)),
      { name: 'muster', text: '{{muster_place}}' },
    ],
    ...(offered && {
      tools: offered.map((tool) => (tool.name === 'bash' ? bash : withoutEscalation(tool))),
    }),
    variables: { ...assembly.variables, muster_instructions: instructions, muster_place: context },
  }
}

export function overridePrompt(
  scope: AgentContext,
  agent: Agent,
  meter: ConversationMeter,
  override: PromptOverride,
): void {
  scope.on(
    'system-prompt/assemble',
    async (_assembly, _context, next) => {
      const assembly = overridden(await next(), override)
      meter.setPrompt([assembly.sections, override.instructions, toolsOf(assembly, agent)])
      return assembly
    },
    { prepend: true },
  )
}
