// Moves a result onto the user's present files. What does not fit them goes to a member.
import { refusal } from '../../support/refusal.ts'
import { paragraphs, someOf } from '../../support/text.ts'
import { completed, recommit, replay } from '../delivery/rebase.ts'
import { commitsOf, givenBefore } from '../delivery/selection.ts'
import type { Merge } from '../ports/repository.ts'
import { warningOf, type Given, type TaskSpec } from '../runtime/facts.ts'
import { choicesText, markedFiles } from '../view/evidence.ts'
import type { DecisionContext } from './decision-context.ts'
import { followUp } from './follow-ups.ts'
import { newTasks } from './new-task.ts'
import { headOf, repositoryOf } from './services.ts'

function objectiveOf({ conflicts, choices }: Merge): string {
  const marked = markedFiles(conflicts, choices)
  return paragraphs(
    `Resolve the conflicts with the user's changes to ${someOf(conflicts, 3)}`,
    "The user has changed the project since the mission's work was accepted. Your directory holds both. Keep what each side meant, and change nothing else.",
    marked && `These have conflict markers, with the user's side first: ${marked}`,
    choicesText(choices, "the user's version", "the mission's"),
  )
}

export async function sync(context: DecisionContext): Promise<string> {
  const { driver, services } = context
  const { ledger, state } = driver
  const repository = repositoryOf(services.repositories, state)
  await driver.tidy()
  if (!['completed', 'blocked'].includes(state.missionState) || ledger.accepted.length === 0)
    throw refusal(
      'decision_refused',
      `The mission is ${state.row.state}, so it has no finished result to move.`,
      'See its status for what it waits on.',
    )
  const { version, beforeSync, accepted } = ledger
  if (version.history.length < accepted.length)
    throw refusal(
      'decision_refused',
      'Work was accepted while the conflicts of the last sync were open, and a new sync would lose it.',
      'Stop the mission. "muster apply" then takes the last verified result, and "muster diff --task" shows the rest.',
    )
  const { commit: startedAt } = headOf(state)
  const earlier = givenBefore(ledger, version)
  const change = { base: version.base.commit, result: version.head.commit, given: commitsOf(earlier) }
  // Its directories hold the dependencies as they were.
  await repository.release({ measure: false })
  const files = await repository.snapshot()
  // What was applied stays the mission's work, and does not pass for the user's.
  const base = await repository.without(files, change.base, change.given)
  if (!beforeSync && base.tree === version.base.tree && base.head === version.base.head)
    return 'The result stands on your present files already.'

  const whole = await repository.graft(change, files.commit)
  const rebased = await replay(repository, ledger, version, base)
  const { head, skipped } = rebased
  const fits = whole.conflicts.length === 0
  const history = fits
    ? await completed(repository, ledger, rebased, base, whole)
    : [...rebased.history, ...skipped.map((task) => ({ task, head }))]
  const specs: TaskSpec[] = []
  if (!fits) {
    const work = { commit: (await recommit(repository, whole, head, 'Conflicts')).commit, base: head.commit }
    const resolves = { work, files: whole.conflicts, choices: whole.choices, carries: skipped }
    specs.push({ ...followUp(ledger, 'sync', objectiveOf(whole), accepted), resolves })
  }
  const tasks = [...new Set(earlier.flatMap((each) => each.tasks))]
  const given: Given | undefined =
    base === files ? undefined : { base: base.commit, commit: files.commit, tasks, isSnapshot: true }
  if (headOf(state).commit !== startedAt) context.refuse()
  context.send(
    {
      type: 'sync',
      head: history.at(-1)!.head.commit,

      tasks: newTasks(specs, ledger, ledger.members),
    },
    { type: 'synced', base, history, given, isWhole: fits },
    { type: 'tasks', tasks: specs },
    ...base.warnings.filter(({ what }) => !ledger.warned.has(what)).map(warningOf),
  )
  return fits
    ? 'The result has moved onto your present files, and is verified again.'
    : `A member resolves the conflicts in ${someOf(whole.conflicts)}.`
}
