import type { ToolReply, ToolSpec } from '../../actors/ports/host.ts'
import type { Execution, ToolDefinition } from './api.ts'
import { textBlocks } from './log.ts'

/** Unlike the host's `defineTool`, this validates nothing: the handler gets what the model sent. */
export function toolOf(
  { name, description, parameters }: ToolSpec,
  handle: (args: unknown, execution: Execution) => Promise<ToolReply>,
): ToolDefinition {
  return {
    name,
    description,
    parameters: JSON.parse(JSON.stringify(parameters)) as ToolSpec['parameters'], // The host takes plain JSON only.
    output: { schema: { type: 'string' }, render: (_, text: string) => textBlocks(text) },
    async execute(args, execution) {
      const reply = await handle(structuredClone(args), execution) // The host's copy is frozen.
      if (reply.endsTurn) execution.concludeTurn()
      else if (reply.refused) throw new Error(reply.text) // The host lets no failed call end a turn.
      return reply.text
    },
    // A refusal starts with its code, not with "Error:".
    finalizeContent: (_, { error }) => error && textBlocks(error.message),
  }
}
