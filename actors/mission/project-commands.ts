// Puts the commands of the repository's muster.yaml into those of a plan or an amendment.
import type { ProjectFile } from '../../schemas/project-file.ts'

export type Commands = Pick<ProjectFile, 'checks' | 'setup' | 'teardown'>

/** Quoted and in a subshell, no comment, operator, `cd` or `exit` in a command reaches the other one. */
const apart = (command: string): string => `(eval '${command.replaceAll("'", `'\\''`)}')`
const apartPattern = /\(eval '(?:'\\''|[^'])*'\)/g

/** A command that came from this function is left as it is. */
function joined(
  shared: string | undefined,
  own: string | undefined,
  join: (shared: string, own: string) => string,
): string | undefined {
  if (shared === undefined || own === undefined || own === shared) return shared ?? own
  const isJoined = own.match(apartPattern)?.some((part) => join(apart(shared), part) === own)
  return isJoined ? own : join(apart(shared), apart(own))
}

export const withProjectCommands = (given: Partial<Commands>, project: Commands): Commands => ({
  checks: [...new Set([...project.checks, ...(given.checks ?? [])])],
  setup: joined(project.setup, given.setup, (shared, own) => `${shared} && ${own}`),
  // Both run whatever happens, and the failure of either is the failure of the whole.
  teardown: joined(
    project.teardown,
    given.teardown,
    (shared, own) => `${own}; first=$?; ${shared} && (exit $first)`,
  ),
})
