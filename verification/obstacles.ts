// What on the machine can make sound work fail: how each shows in a run, and what to tell the user about it.
import type { CheckEnd } from '../actors/ports/executor.ts'
import { providerKey } from '../schemas/settings.ts'
import { someOf } from '../support/text.ts'
import { missingPackages, outsideFailures, withoutAsides } from './check-output.ts'

export interface Obstacle {
  kind: 'variable' | 'sandbox' | 'package' | 'file' | 'outside'
  subject: string
}

export const mentions = (text: string, name: string): boolean => text.split(/\W+/).includes(name)

/** What a run points to. That it caused the failure is not yet known. */
export function obstaclesIn(command: string, end: CheckEnd): Obstacle[] {
  const { withheld = [], denied = [], leftBehind = [] } = end
  const complaints = withoutAsides(end.output)
  // Runners quote the code around any error, and that a line reads a variable says nothing.
  const messages = complaints.replace(/^.*(\benv(iron)?\b[.[:]|getenv).*$/gim, '')
  const all = (kind: Obstacle['kind'], subjects: readonly string[]) =>
    subjects.map((subject) => ({ kind, subject }))
  return [
    ...all(
      'variable',
      // A name of one word, such as DEBUG, turns up in any output.
      withheld.filter((name) => name.includes('_') && mentions(`${command}\n${messages}`, name)),
    ),
    ...all('sandbox', denied),
    ...all('package', missingPackages(complaints)),
    ...all('file', leftBehind),
    ...all('outside', outsideFailures(complaints)),
  ].slice(0, 20)
}

const inConfig = "to the user's own config (Muster's settings.yaml, or the file of --config), and resume"

const advice: Record<Obstacle['kind'], (subjects: string) => string> = {
  variable: (names) =>
    `It needs ${names}, and such variables are withheld as possible secrets. To pass that on, add "passEnv: [${names}]" ${inConfig}.`,
  sandbox: (paths) =>
    `The sandbox keeps it from writing in ${paths}. To allow that, add "writablePaths: [${paths}]" ${inConfig}.`,
  package: (names) =>
    `The project depends on ${names}, which is not installed. Give the mission a setup that installs its dependencies.`,
  file: (paths) =>
    `It needs ${paths}, which Git ignores, so a workspace lacks it. Give the mission a setup that makes it, or list it in .worktreeinclude and start again.`,
  outside: (errors) =>
    `It fails on ${errors}, with the user's own files too, so the cause lies outside the project. Remove that cause and resume, or give the mission a setup and a teardown for the service that it needs.`,
}

/** Names the first kind of obstacle, and the setting that removes it. */
export function causeOf(obstacles: readonly Obstacle[]): string {
  const { kind } = obstacles[0]!
  const subjects = obstacles.filter((each) => each.kind === kind).map(({ subject }) => subject)
  const key = subjects.find((name) => kind === 'variable' && providerKey.test(name))
  if (key)
    return `It needs ${key}, and a model provider's key is never passed on. Amend the check to set a dummy, as in "${key}=dummy COMMAND".`
  return advice[kind](someOf(subjects, kind === 'variable' ? 20 : 1))
}
