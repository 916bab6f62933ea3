// When an earlier run of a check may stand for a new one.
import { hash } from 'node:crypto'
import type { CheckOrder } from '../actors/ports/executor.ts'
import type { CheckRun } from './check.ts'

export interface RecordedRun {
  run: CheckRun
  /** How many decisions the owner had made by then. */
  decisions: number
}

/** Names all that a result depends on. Runs with the same key are taken to end alike. */
export const runKey = (tree: string, order: CheckOrder, environment: string, purpose?: string): string => {
  const { command, setup, queue } = order
  return hash(
    'sha1',
    JSON.stringify([tree, command, setup.command, setup.teardown, queue, environment, purpose]),
  )
}

/** Green holds for good. Red holds until the next decision, because whoever decides may have mended the machine. */
export const isReusable = ({ run, decisions }: RecordedRun, decisionsNow: number): boolean =>
  run.outcome === 'green' || (run.outcome === 'red' && decisions === decisionsNow)
