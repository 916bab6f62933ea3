import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { refusal } from '../../support/refusal.ts'
import { errnoOf, digest, runProgram } from './disk.ts'

const mostRounds = 100

/**
 * The variable that every process of a directory inherits, through `setsid` and past our own death.
 * Each directory has its own name, so that a mission run inside a check does not hide the outer mark.
 */
export const markerOf = (directory: string): string => `MUSTER_WORKSPACE_${digest(directory).toUpperCase()}`

async function marked(marker: string): Promise<number[]> {
  const mark = `${marker}=1`
  if (process.platform !== 'linux') {
    const lines = (await runProgram('ps', ['-axEww', '-o', 'pid=,command='])).split('\n')
    return lines.filter((line) => line.includes(mark)).map((line) => Number.parseInt(line))
  }
  // These files are in memory, so an asynchronous read would cost ten times as much.
  return readdirSync('/proc')
    .map(Number)
    .filter((id) => id > 0 && environmentOf(id).includes(mark))
}

function environmentOf(id: number): string {
  try {
    return readFileSync(`/proc/${id}/environ`, 'latin1')
  } catch {
    return '' // It has just ended, or is another user's.
  }
}

/** Returns once no process of the directory is left, also of those that were forked meanwhile. */
export async function endProcesses(directory: string): Promise<void> {
  for (let round = 0; ; round++) {
    const ids = (await marked(markerOf(directory))).filter((id) => id !== process.pid)
    if (ids.length === 0) return
    if (round === mostRounds) {
      const what = `Processes ${ids.join(', ')} in ${directory} do not end.`
      throw refusal('workspace_busy', what, 'End them, then try again.')
    }
    for (const id of ids) {
      try {
        process.kill(id, 'SIGKILL')
      } catch (error) {
        if (errnoOf(error) !== 'ESRCH') throw error
      }
    }
    await sleep(2 * round)
  }
}
