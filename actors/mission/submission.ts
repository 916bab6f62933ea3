import { hash } from 'node:crypto'
import { isOrIsIn } from '../../support/paths.ts'
import { faultText, type Fault } from '../../support/refusal.ts'
import { isReport } from '../../schemas/report-files.ts'
import { conflictMarkers, someOf } from '../../support/text.ts'
import { stateOf } from '../../machines/snapshot.ts'
import type { Candidate } from '../../verification/submission-checks.ts'
import type { Submission, TaskSpec } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { Flag } from '../../verification/check.ts'
import type { Change, ObjectStore } from '../ports/repository.ts'
import type { TaskRecord } from '../runtime/records.ts'
import type { State } from '../runtime/state.ts'
import { inScope } from '../../verification/file-kinds.ts'
import { isOwners } from './specs.ts'

const escalate = 'escalate with swarm_message'

/** What the author can still mend within its turn, at no cost in rework. */
export async function unfitFaults(
  ledger: Ledger,
  { spec, rounds }: TaskRecord,
  { commit, changes }: Submission,
  missing: readonly string[],
  objects: ObjectStore,
): Promise<Fault[]> {
  const conflict = rounds.at(-1)?.conflict ?? spec.resolves
  const copies = new Set(conflict?.choices.flatMap(({ accepted, submitted }) => [accepted, submitted]))
  const { true: undecided = [], false: paths = [] } = Object.groupBy(
    changes.map(({ path }) => path),
    (path) => `${copies.has(path)}`,
  )
  const named = new Set([...spec.scope, ...spec.outputs])
  const inside = inScope(spec.scope)
  const allowed = (path: string) => inside(path) || spec.outputs.some((output) => isOrIsIn(path, output))
  const unchecked = spec.checks.length + ledger.missionSpec.checks.length === 0
  const unresolved = []
  for (const path of conflict?.files ?? [])
    if (conflictMarkers.test((await objects.read(commit, path)) ?? '')) unresolved.push(path)

  const faults: Fault[] = []
  const name = (files: readonly string[], code: string, what: string, next: string) =>
    files.length > 0 && faults.push({ code, what: `${what}: ${someOf(files)}.`, next })
  name(missing, 'output_missing', 'These files do not exist', 'Create them, then submit again.')
  name(
    paths.filter((path) => !named.has(path) && !allowed(path)),
    'out_of_scope',
    `The task may change only ${someOf([...named])}, and these changed too`,
    `Undo those changes and submit again, or ${escalate}.`,
  )
  name(
    unchecked ? paths.filter((path) => !isReport(path)) : [],
    'check_required',
    'The task has no check, and these are code or configuration',
    `Undo those changes and submit again, or ${escalate} to ask for a check.`,
  )
  name(
    unresolved,
    'conflict_unresolved',
    'These still hold conflict markers',
    'Resolve them, then submit again.',
  )
  name(
    undecided,
    'conflict_unresolved',
    'These versions of conflicting files are still there',
    'Make each file what it should be, delete these copies, then submit again.',
  )
  return faults
}

/** A decision may have narrowed the task, or asked for more, since `swarm_submit` accepted the work. */
async function faultsSinceAmendment(
  ledger: Ledger,
  task: TaskRecord,
  objects: ObjectStore,
): Promise<Fault[]> {
  const round = task.rounds.at(-1)!
  if (!round.amended) return []
  const files = await objects.files(round.commit)
  const missing = task.spec.outputs.filter((output) => !files.some((file) => isOrIsIn(file, output)))
  return unfitFaults(ledger, task, round, missing, objects)
}

/** What became of each conflict that had no markers. Where one side was dropped, the diff need not show it. */
async function settledConflicts({ rounds }: TaskRecord, objects: ObjectStore): Promise<Flag[]> {
  const { changes, commit } = rounds.at(-1)!
  const flags = new Map<string, Flag>()
  for (const { conflict, commit: own } of rounds) {
    if (!conflict?.choices.length) continue
    const sinceOwn = await objects.changes(own, commit)
    for (const { path } of conflict.choices) {
      const isSame = (since: readonly Change[]) => !since.some((change) => change.path === path)
      const remark = isSame(changes)
        ? "the accepted work's version is kept, and this task's change is dropped"
        : isSame(sinceOwn)
          ? "this task's version is kept, and the accepted work's change is dropped"
          : "it is now neither side's version"
      flags.set(path, { kind: 'conflict settled', subject: path, remark })
    }
  }
  return [...flags.values()]
}

/** A follow-up may change what the mission itself has written, since its tests hold what the user no longer wants. */
function namedFiles({ accepted }: Ledger, spec: TaskSpec): string[] {
  const earlier = spec.origin === 'follow-up' ? accepted.flatMap(({ rounds }) => rounds.at(-1)!.changes) : []
  return isOwners(spec) ? [...spec.scope, ...spec.outputs, ...earlier.map(({ path }) => path)] : []
}

/** A task's latest submission, with all that verification needs to know of the mission. */
export async function candidateOf(state: State, task: TaskRecord, objects: ObjectStore): Promise<Candidate> {
  const { ledger } = state
  const { spec } = task
  const work = task.rounds.at(-1)!
  const output = (await faultsSinceAmendment(ledger, task, objects)).map(faultText).join('\n')
  return {
    task: spec,
    work,
    base: ledger.heads.get(work.base)!,
    namedFiles: namedFiles(ledger, spec),
    taskChecks: ledger.tasks
      .filter(({ index, successor }) => successor === null && stateOf(state.task(index)) !== 'cancelled')
      .flatMap((each) => each.spec.checks),
    droppedChecks: task.dropped,
    settled: await settledConflicts(task, objects),
    failures: output
      ? [{ command: 'the amended task', tree: work.tree, outcome: 'red', exitCode: null, output, ms: 0 }]
      : [],
  }
}

/** Changes when the work does: its files, its recorded findings, or the answer of a piece of research. */
export function fingerprintOf(
  ledger: Ledger,
  { spec, findings }: TaskRecord,
  { tree, summary }: Submission,
): string {
  const own = findings.filter((index) => ledger.findings[index]!.authored).length
  return hash('sha1', `${tree} ${own} ${spec.kind === 'research' ? summary : ''}`).slice(0, 12)
}
