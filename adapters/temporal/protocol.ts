// What a coordinator and its workers say to each other. Every value is plain JSON.
import type { Activity, ModelRequest, Tokens, TurnEnd } from '../../actors/ports/host.ts'
import type { Capture } from '../../actors/ports/repository.ts'
import type { CheckOrder, TurnOrder } from '../../actors/ports/executor.ts'
import { limits } from '../../schemas/limits.ts'
import { refusal } from '../../support/refusal.ts'

/** Releases work together when they differ in the patch number at most. */
export const lineOf = (release: string): string => release.split('.', 2).join('.')

/**
 * Temporal's task queues behind one of Muster's. Jobs go to queues of one release line, so no other line
 * ever gets one. Every worker also polls `presence`, where nothing is sent, so that it shows even when busy.
 */
export const queuesOf = (queue: string, release: string) => ({
  presence: `muster/${queue}`,
  attempt: `muster/${queue}/${lineOf(release)}/attempts`,
  check: `muster/${queue}/${lineOf(release)}/checks`,
})

export const identityOf = (release: string, name: string): string => `muster ${release} ${name}`

export function parseIdentity(identity: string): { release: string; name: string } | undefined {
  const [, release, name] = /^muster (\S+) (.+)$/.exec(identity) ?? []
  return release && name ? { release, name } : undefined
}

/** The ref under which a worker keeps an author's files so far. Any other commit goes by its own id. */
export const progressRef = (job: number): string => `progress-${job}`

interface Origin {
  mission: string
  /** The Git remote that the mission's commits travel through. */
  git: string
}

export interface CheckInput extends Origin {
  order: CheckOrder
}

export interface AttemptInput extends Origin {
  order: TurnOrder & Required<Pick<TurnOrder, 'checkout'>>
  /** The task queue on which the coordinator answers questions. */
  questionQueue: string
  /** Tells this delivery of the attempt from any other. */
  deliveryId: string
  lostAfterMs: number
}

/** A note needs no answer. It is repeated in heartbeats, questions and the result, until a later question is answered. */
export type Note =
  | { type: 'locate'; place: string }
  | { type: 'observe'; activity: Activity }
  | { type: 'settle'; grant: number; used: Tokens | null }

export type Notes = (Note & { number: number })[]

export type Question =
  /** Whether anybody still waits for the job. */
  | { type: 'wanted' }
  | { type: 'mail' }
  | { type: 'reserve'; request: ModelRequest }
  /** A submission comes with its files, in a commit that is on the Git remote. */
  | { type: 'call'; tool: string; args: unknown; capture?: Capture | undefined }
  /** The turn ended and the job did not. The answer is the next message, or null. */
  | { type: 'ended'; end: TurnEnd }

export interface QuestionInput {
  deliveryId: string
  number: number
  notes: Notes
  question: Question
}

/** A failure travels as a value, because Temporal would take a thrown one for a reason to try again. */
export type ActivityResult<Value> = ({ value: Value } | { error: string }) & { notes?: Notes }

export function valueOf<Value>(result: ActivityResult<Value>): Value {
  if ('error' in result) throw new Error(result.error)
  return result.value
}

export function withinPayloadLimit<Payload>(payload: Payload, what: string): Payload {
  const bytes = Buffer.byteLength(JSON.stringify(payload))
  if (bytes <= limits.remotePayloadBytes) return payload
  throw refusal(
    'payload_too_large',
    `${what} takes ${bytes} bytes, and at most ${limits.remotePayloadBytes} can travel through Temporal.`,
    'Shorten it, or move the long text into a file of the repository.',
  )
}
