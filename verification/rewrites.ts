// A check that changes the project's files has passed on other bytes than those that would be delivered.
import { setTimeout as sleep } from 'node:timers/promises'
import type { CheckEnd } from '../actors/ports/executor.ts'
import type { Trial } from './trial.ts'

/** Time stamps often count whole seconds. */
const tickMs = 1000

/**
 * The rewritten files that the author must answer for. Two kinds are the check's own output instead: a file that
 * the mission has left alone and that the check rewrites on the snapshot too, and one that comes out different
 * each time.
 */
export async function unsubmittedChanges(trial: Trial, { rewritten = {} }: CheckEnd): Promise<string[]> {
  const { objects, snapshot, on } = trial
  if (Object.keys(rewritten).length === 0 || on.tree === snapshot.tree) return []
  const { outcome, rewrites = [] } = await trial.control(snapshot)
  const edited = new Set((await objects.changes(snapshot.commit, on.commit)).map(({ path }) => path))
  const open = Object.keys(rewritten).filter((path) => edited.has(path) || !rewrites.includes(path))
  const mayVary = (path: string) => outcome !== 'green' || rewrites.includes(path)
  if (open.length === 0 || !open.every(mayVary)) return open
  await sleep(tickMs)
  const again = (await trial.execute()).rewritten ?? {}
  return open.filter((path) => (again[path] ?? rewritten[path]) === rewritten[path])
}
