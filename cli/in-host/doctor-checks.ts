// The part of `muster doctor` that tries the project's own checks.
import { readProjectFile, withProjectFile } from '../../app/config/project-file.ts'
import type { Hosted } from '../../app/hosted.ts'
import { tryChecks } from '../../app/try-checks.ts'
import { faultsIn, type Fault } from '../../support/refusal.ts'
import { lines, excerpt } from '../../support/text.ts'
import type { CheckRun } from '../../verification/check.ts'
import { say } from '../output.ts'

function faultOf({ command, outcome, exitCode, output }: CheckRun): Fault {
  if (outcome === 'fault')
    return {
      code: 'check_faulted',
      what: `\`${command}\` cannot run in a workspace.`,
      next: lines(
        output.trimEnd(),
        'In muster.yaml you can give all missions a setup, or change or remove this check.',
      ),
    }
  return {
    code: 'check_failing',
    what: `\`${command}\` fails on your files as they are${exitCode ? `, with exit code ${exitCode}` : ''}.`,
    next: lines(
      'If it passes in your checkout, it may need a file that Git ignores (see setup and .worktreeinclude), or a withheld variable (see passEnv).',
      excerpt(output, 2000),
    ),
  }
}

export async function examineChecks(hosted: Hosted, directory: string, signal: AbortSignal) {
  try {
    const root = await hosted.services.repositories.rootOf(directory)
    const project = await readProjectFile(root)
    if (project.checks.length === 0)
      return { summary: 'none to try; "muster init" lists them in muster.yaml', errors: [], warnings: [] }
    const { checkMinutes } = withProjectFile(hosted.config(), project).settings
    const onStart = (command: string) => say(`Trying ${command}`)
    const { runs, warnings } = await tryChecks(
      { host: hosted.host, root, project, checkMinutes, onStart },
      signal,
    )
    const errors = runs.filter(({ outcome }) => outcome !== 'green').map(faultOf)
    return {
      summary: `${runs.length - errors.length} of ${runs.length} pass in a workspace`,
      errors,
      warnings,
    }
  } catch (error) {
    signal.throwIfAborted()
    return { summary: 'not tried', errors: faultsIn(error), warnings: [] }
  }
}
