import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { expect, onTestFinished } from 'vitest'
import { bash } from '../../tools/scripted-model.ts'
import { hang, steps, submit } from '../support/project.ts'

/** The host that a `muster run` or `muster resume` has started. It leads a process group. */
export function hostOf({ child }): number {
  const pid = Number(execFileSync('pgrep', ['-P', String(child.pid)], { encoding: 'utf8' }))
  expect(pid).toBeGreaterThan(1)
  return pid
}

export async function kill(run) {
  process.kill(hostOf(run), 'SIGKILL')
  await run.ended
}

export const storeFile = (p) => join(p.home, 'muster.sqlite')

/** The project's store, as another program would open it. */
export function database(p) {
  const db = new Database(storeFile(p))
  onTestFinished(() => void db.close())
  return db
}

export const directoryOf = ({ assignment }): string => /Your directory: (.*)/.exec(assignment)[1]

/** An author writes `half` and hangs. Whoever goes on adds `whole`, and submits. */
export function inHalves(request) {
  const { role, task, assignment, step } = request
  if (role !== 'work') return undefined
  if (assignment.includes('already holds the work so far'))
    return steps(request, bash(`echo whole >> ${task}.txt`), submit())
  return step === 0 ? bash(`echo half > ${task}.txt`) : hang(request)
}

/** Resolves once the task's author has written its first half. */
export const halfDone = (p, task) => expect.poll(() => p.asked('work', task).length).toBeGreaterThan(1)

export const refused = (code, exit = 1) => ({ code: exit, stderr: expect.stringContaining(`[${code}]`) })
