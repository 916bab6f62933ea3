// Runs the checks of muster.yaml as a mission would, on the user's files as they are, and leaves nothing behind.
import type { Host } from '../actors/ports/host.ts'
import { LocalExecutor } from '../actors/runtime/local-executor.ts'
import { gitRepositories } from '../adapters/git/index.ts'
import type { ProjectFile } from '../schemas/project-file.ts'
import type { Fault } from '../support/refusal.ts'
import { remove, scratchDirectory } from '../support/scratch.ts'
import type { CheckRun } from '../verification/check.ts'
import { Checker } from '../verification/checker.ts'
import { musterHome } from './home.ts'

interface Attempt {
  host: Host
  root: string
  project: Pick<ProjectFile, 'checks' | 'setup' | 'teardown'>
  checkMinutes: number
  onStart: (command: string) => void
}

export async function tryChecks(attempt: Attempt, signal: AbortSignal) {
  const { host, root, project, checkMinutes, onStart } = attempt
  const home = await scratchDirectory(musterHome(), 'doctor')
  const repository = gitRepositories(home).repository(root, 'doctor')
  const runs: CheckRun[] = []
  const warnings = new Map<string, Fault>()
  try {
    const base = await repository.snapshot()
    const missionSpec = { ...project, base, settings: { checkMinutes } }
    const journal = {
      ledger: { missionSpec, runs: new Map(), flakes: new Map(), decisions: [] },
      record() {},
      warn: (fault: Fault) => void warnings.set(fault.what, fault),
    }
    const checker = new Checker(journal, new LocalExecutor(repository, host, 1), repository)
    for (const command of project.checks) {
      onStart(command)
      runs.push(await checker.run(base, command, signal))
    }
    return { runs, warnings: [...base.warnings, ...warnings.values()] }
  } finally {
    await repository.release({ measure: false }).finally(() => remove(home))
  }
}
