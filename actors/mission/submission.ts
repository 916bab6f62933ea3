import { hash } from 'node:crypto'
import { isOrIsIn } from '../../support/paths.ts'
import { faultText, type Fault } from '../../support/refusal.ts'
import { isReport } from '../../schemas/report-files.ts'
import { someOf } from '../../support/text.ts'
import { stateOf } from '../../machines/snapshot.ts'
import type { Candidate } from '../../verification/submission-checks.ts'
import type { Submission } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { ObjectStore } from '../ports/repository.ts'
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
  const paths = changes.map(({ path }) => path)
  const named = new Set([...spec.scope, ...spec.outputs])
  const inside = inScope(spec.scope)
  const allowed = (path: string) => inside(path) || spec.outputs.some((output) => isOrIsIn(path, output))
  const unchecked = spec.checks.length + ledger.missionSpec.checks.length === 0
  const unresolved = []
  for (const path of rounds.at(-1)?.conflict?.files ?? [])
    if (/^<{7} [^]*^>{7} /m.test((await objects.read(commit, path)) ?? '')) unresolved.push(path)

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
    namedFiles: isOwners(spec) ? [...spec.scope, ...spec.outputs] : [],
    taskChecks: ledger.tasks
      .filter(({ index, successor }) => successor === null && stateOf(state.task(index)) !== 'cancelled')
      .flatMap((each) => each.spec.checks),
    droppedChecks: task.dropped,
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
