/** One thing that is wrong, and what to do about it. Both texts are whole sentences. */
export interface Fault {
  code: string
  what: string
  next: string
}

export const faultText = ({ code, what, next }: Fault): string => `[${code}] ${what} ${next}`

/** An expected failure, shown as it is to a user or a model. Any other error is a bug. */
export class Refusal extends Error {
  override readonly name = 'Refusal'
  readonly faults: readonly Fault[]
  readonly code: string

  constructor(faults: readonly Fault[], options?: ErrorOptions) {
    super(faults.map(faultText).join('\n'), options)
    this.faults = faults
    this.code = faults[0]?.code ?? 'refused'
  }
}

export const refusal = (code: string, what: string, next: string, cause?: unknown): Refusal =>
  new Refusal([{ code, what, next }], { cause })

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

export const faultsIn = (error: unknown): readonly Fault[] =>
  error instanceof Refusal
    ? error.faults
    : [{ code: 'internal_error', what: messageOf(error), next: 'This is a bug in Muster. Please report it.' }]

/** A refusal becomes the answer of a tool or a command. Any other error is a bug, and stays one. */
export function asReply(error: unknown): { text: string; refused: true } {
  if (error instanceof Refusal) return { text: error.message, refused: true }
  throw error
}
