// The result in a directory of its own, for the user to try.
import { setupOf } from '../../verification/checked-mission.ts'
import { refusal } from '../../support/refusal.ts'
import { excerpt, fenced, lines } from '../../support/text.ts'
import type { CommandEnd, Shell } from '../ports/host.ts'
import type { MissionRepository } from '../ports/repository.ts'
import type { State } from '../runtime/state.ts'
import { WorkspaceJob } from '../runtime/workspace-job.ts'
import type { DeliveryContext } from './confirm.ts'
import { select, type ResultChoice } from './selection.ts'

interface Trial extends ResultChoice {
  shell: Pick<Shell, 'run' | 'release'>
  signal: AbortSignal
  use(job: WorkspaceJob, timeoutMs: number): Promise<CommandEnd>
}

/** Returns how `use` ended, and the commits between which it changed files, if it did. */
export async function tryResult(state: State, repository: MissionRepository, trial: Trial) {
  const { head } = await select(state, repository, trial)
  const setup = { ...setupOf(state.ledger), seeds: undefined }
  return repository.withScratch(async (workspaces) => {
    const job = await WorkspaceJob.open(workspaces.workspace('try'), trial.shell, { fixedPort: true })
    const origin = { job: 0, task: 'try', base: head.commit }
    let end: CommandEnd
    try {
      const { failedSetup, failedInstall } = await job.prepare(head.commit, setup, { origin }, trial.signal)
      const failed = failedSetup ?? failedInstall
      if (failed)
        throw refusal(
          'setup_failed',
          `The result's ${failedSetup ? 'setup' : 'install'} failed.${failed.output.trim() && `\n${fenced(excerpt(failed.output, 1500))}\n`}`,
          'Remove the cause and try again.',
        )
      end = await trial.use(job, setup.timeoutMs)
    } finally {
      await job.close()
    }
    const saved = await job.workspace.save()
    return {
      end,
      edits: saved && saved.tree !== head.tree ? { from: head.commit, to: saved.commit } : undefined,
    }
  })
}

/** One command in the sandbox, for where there is no terminal. */
export async function tryLine(
  { driver, services: { host }, repository, signal }: DeliveryContext,
  line: string,
  choice: ResultChoice,
) {
  if (!host) throw refusal('needs_host', 'This process runs no DSH host.', 'Use "muster try".')
  if (!line.trim())
    throw refusal('missing_field', 'There is no command to try.', 'Give one, such as: npm test')
  const { end } = await tryResult(driver.state, repository, {
    ...choice,
    shell: host.shell,
    signal,
    use: (job, timeoutMs) => job.run(line, timeoutMs, signal),
  })
  const { exitCode, timedOut, output } = end
  const how = timedOut ? 'ran out of time' : `ended with exit code ${exitCode}`
  return {
    text: lines(`On the result, it ${how}.`, output.trim() && fenced(excerpt(output, 8000))),
    exitCode,
  }
}
