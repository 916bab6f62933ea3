import { projectFileName, type ProjectFile } from '../../schemas/project-file.ts'
import { bullets, fenced, firstLine, paragraphs } from '../../support/text.ts'

function supplied({ checks, setup, teardown }: ProjectFile): string {
  const commands = [...checks.map((check) => ['check', check]), ['setup', setup], ['teardown', teardown]]
  return bullets(
    `The project's ${projectFileName} puts these in every mission, so do not repeat them:`,
    commands.flatMap(([kind, command]) => (command ? `${kind}: ${firstLine(command, 200)}` : [])),
  )
}

const aboutTests = (project: ProjectFile | undefined): string =>
  project?.checks.length
    ? 'Its checks are given below, so you need not find out how its tests run.'
    : 'Above all, read how its tests run, but do not run them: the host will.'

/** Sent with `/agent-swarm`, so that only a conversation that plans a mission pays for it. */
export const planningMessage = (
  goal: string,
  specialists: readonly string[],
  project: ProjectFile | undefined,
): string =>
  paragraphs(
    `The user wants a team of agents to reach this goal:

${fenced(goal)}

You plan it; the team does it. Look at the project only as far as a good plan needs, with several calls in one reply where you can. ${aboutTests(project)} You can only read. Then call swarm_launch once. That ends your turn.

Each task is done by one member in a private copy of the project, with its installed dependencies. The host runs the checks, another member reviews, and the host merges. So add no task for reviewing, testing or merging.

- goal: the user's words, unchanged. Every member reads them.
- criteria: what done means. They are c1, c2, … in order, and each must be in the covers of some task.
- checks: shell commands, run from the repository's top, that fail when the work is wrong. A task's own must pass before its review. The plan's must pass on the final result; they run on every task too, where one that already failed is excused. Each runs alone in a fresh checkout, so join steps with &&. ${project?.checks.length ? 'Add one only for what the given ones miss.' : 'Code needs at least one.'}
- tasks: as few as the goal needs; one is fine. Split only work that can proceed apart, in different files. A member sees the goal and its own task, never this conversation: put what you learned into the objective (paths, names, interfaces that tasks share). A change and its tests are one task.
- needs: only tasks whose result this one builds on.
- scope: optional globs that the task may change. If it must change a file that a check names or is configured by, such as the test file that the check runs, list that exact path in scope, or else the old version of the file must pass too.
- kind: research for a task that changes no code. It needs no check. Its answer is its summary, or the files that you list in outputs.
- setup: only when the checks need generated files that Git ignores, such as a sibling package's dist ("npm run build"), or a service, which teardown then stops. The host installs changed dependencies by itself.
- Leave out members (3) and budget unless the user asks.${specialists.length > 0 ? ` A member may be a specialist: ${specialists.join(', ')}.` : ''}`,
    project && supplied(project),
  )
