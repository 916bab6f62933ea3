import type { Budget } from '../../schemas/budget.ts'
import type { Fault } from '../../support/refusal.ts'
import type { CheckRun, Flake } from '../../verification/check.ts'
import type { RecordedRun } from '../../verification/reuse.ts'
import type { Effect, MissionCause, TaskCause } from '../../machines/messages.ts'
import { Deliveries } from './deliveries.ts'
import type { MissionSpec, Entry, Fact, Reservation, TaskSpec } from './facts.ts'
import type { Tokens } from '../ports/host.ts'
import type { Revision, WorkOrigin } from '../ports/repository.ts'
import type {
  DecisionRecord,
  Draft,
  Finding,
  JobRecord,
  MemberRecord,
  Notice,
  TaskRecord,
  Version,
} from './records.ts'
import type { RunSpec } from './run-facts.ts'
import { costOf, noUsage, spend } from './usage.ts'

const without = (all: readonly string[], kept: readonly string[]) => [
  ...new Set(all.filter((each) => !kept.includes(each))),
]

/** What a journal adds up to, apart from the machines' own state. It only remembers what each entry says. */
export class Ledger {
  seq = 0
  at = 0
  draft: Draft | null = null
  readonly members: MemberRecord[] = []
  readonly tasks: TaskRecord[] = []
  readonly tasksById = new Map<string, TaskRecord>()
  /** Accepted tasks, in the order of their merges. */
  accepted: TaskRecord[] = []
  /** Each head that was verified, oldest first. */
  readonly results: Version[] = []
  /** How often a revision or a sync has set the mission going again. */
  reopened = 0
  /** The criteria that the user added. */
  readonly required: { text: string; task: number | null }[] = []
  /** Where the repository was at first, if the mission has moved since. */
  firstRoot: string | undefined
  /** How many of the notices the user's `notify` command has run for. */
  notified = 0
  /** The snapshot and each merge since, by commit. */
  readonly heads = new Map<string, Revision>()
  readonly jobs = new Map<number, JobRecord>()
  /** The authors' jobs that went to remote workers, by job. */
  readonly dispatched = new Map<number, WorkOrigin>()
  readonly findings: Finding[] = []
  readonly notices: Notice[] = []
  readonly warned = new Set<string>()
  readonly decisions: DecisionRecord[] = []
  readonly deliveries = new Deliveries()
  /** While the conflicts of a sync are unresolved: the work as it last was whole. */
  beforeSync: Version | undefined
  readonly reservations = new Map<number, Reservation>()
  readonly usage = noUsage()
  readonly primaryUsage = noUsage()
  /** These four are kept for a run. */
  runSpec!: RunSpec
  readonly steering: string[] = []
  hold: Fault | null = null
  endedAtResume = 0
  /** The latest run of a check for each key. */
  readonly runs = new Map<string, RecordedRun>()
  /** All that has been seen of each flaky command. */
  readonly flakes = new Map<string, Flake>()
  baseline: CheckRun[] | null = null
  final: CheckRun[] | null = null
  /** Mission checks that a decision removed. */
  dropped: string[] = []
  trouble = ''
  /** Why the owner could not be told the latest notices. */
  untold = ''
  /** The limit that the mission last ran into. */
  reached: keyof Budget | undefined
  /** The time during which any job ran, up to the latest entry. */
  ms = 0
  #missionSpec: MissionSpec | null = null
  /** The primary's requests for a draft wait for the prices, which the launch fixes. */
  readonly #unpriced: Extract<Fact, { type: 'primary' }>[] = []

  constructor(entries: Iterable<Entry> = []) {
    for (const entry of entries) this.apply(entry)
  }

  get launched(): boolean {
    return this.#missionSpec !== null
  }

  get missionSpec(): MissionSpec {
    if (!this.#missionSpec) throw new Error('A draft has no spec')
    return this.#missionSpec
  }

  task(index: number | null): TaskRecord {
    const task = this.tasks[index ?? -1]
    if (!task) throw new Error(`There is no task ${index}`)
    return task
  }

  member(index: number | null): MemberRecord {
    const member = this.members[index ?? -1]
    if (!member) throw new Error(`There is no member ${index}`)
    return member
  }

  /** The accepted work as it stands, verified or not. */
  get version(): Version {
    if (this.beforeSync) return this.beforeSync
    const base = this.missionSpec.base!
    const history = this.accepted.map(({ index, merged, carriedBy }) => ({
      task: index,
      head: merged!,
      carriedBy,
    }))
    return { base, head: history.at(-1)?.head ?? base, history, baseline: this.baseline }
  }

  /** Whether the work has moved from the files that it was first verified or written on. */
  get isSynced(): boolean {
    return this.accepted.some(({ isMoved }) => isMoved)
  }

  /** The task that answers for this one now: itself, or its latest replacement. */
  successorOf(task: TaskRecord): TaskRecord {
    while (task.successor !== null) task = this.task(task.successor)
    return task
  }

  apply({ seq, at, asleep = 0, input, effects = [], facts = [] }: Entry): void {
    // The time for which a host was down or asleep is nobody's.
    const until = input?.event.type === 'restart' ? this.at : at
    const passed = Math.max(0, until - this.at)
    const skipped = Math.min(asleep, passed)
    if (this.jobs.size > 0) this.ms += passed - skipped
    if (skipped > 0) for (const job of this.jobs.values()) job.startedAt += skipped
    this.seq = seq
    this.at = at
    if (input?.event.type === 'revise' || input?.event.type === 'sync')
      [this.final, this.reopened] = [null, this.reopened + 1]
    for (const fact of facts) this.#learn(fact)
    if (
      this.launched &&
      input?.event.type === 'verified' &&
      input.event.head !== this.results.at(-1)?.head.commit
    )
      this.results.push(this.version)
    for (const effect of effects) this.#follow(effect, until)
  }

  #endJob({ job: id, abandoned = false }: Extract<Effect, { type: 'end' }>, at: number): void {
    const job = this.jobs.get(id)
    this.jobs.delete(id)
    if (!job || job.member === null) return
    const [task, member] = [this.task(job.task), this.member(job.member)]
    task.ms += Math.max(0, at - job.startedAt)
    task.failed = abandoned
    member.mail = member.mail.filter((letter) => letter.job !== id)
    if (!abandoned) return
    task.abandoned[job.kind] += 1
    task.abandoned.member = job.member
  }

  #follow(effect: Effect, at: number): void {
    if (effect.type === 'run') this.jobs.set(effect.job.id, { ...effect.job, startedAt: at })
    if (effect.type === 'run' && effect.job.kind === 'work') {
      const task = this.task(effect.job.task)
      task.notesGiven = task.notes.length
    }
    if (effect.type === 'end') this.#endJob(effect, at)
    if (effect.type === 'notify') {
      const { task, cause } = effect
      const notice = { id: this.notices.length, at, told: false }
      this.notices.push(
        task === null
          ? { ...notice, kind: 'mission', cause: cause as MissionCause }
          : { ...notice, kind: 'task', task, cause: cause as TaskCause },
      )
    }
  }

  #addTask(spec: TaskSpec): void {
    const replaced = this.tasksById.get(spec.replaces ?? '')
    const task: TaskRecord = {
      index: this.tasks.length,
      spec,
      rounds: [],
      work: spec.resolves?.work ?? null,
      savedBy: 0,
      merged: null,
      successor: null,
      dropped: replaced ? without([...replaced.dropped, ...replaced.spec.checks], spec.checks) : [],
      notes: [],
      notesGiven: 0,
      findings: [],
      trouble: '',
      abandoned: { work: 0, review: 0, delegate: 0, member: null },
      switches: [],
      usage: noUsage(),
      ms: 0,
    }
    if (replaced) replaced.successor = task.index
    this.tasks.push(task)
    this.tasksById.set(spec.id, task)
  }

  #settle(grant: number, used: Tokens | null): void {
    const reservation = this.reservations.get(grant)
    if (!reservation) return
    this.reservations.delete(grant)
    const tokens = used ?? reservation.most
    const usd = costOf(this.missionSpec.settings.prices, reservation.route, tokens)
    for (const usage of [this.usage, this.task(reservation.task).usage]) spend(usage, tokens, usd, !!used)
  }

  #countPrimary(): void {
    if (!this.launched) return
    for (const { route, used } of this.#unpriced.splice(0))
      spend(this.primaryUsage, used, costOf(this.missionSpec.settings.prices, route, used))
  }

  #addFlake(command: string, flake: Flake): void {
    const known = this.flakes.get(command)
    const kept = known?.older && !flake.older ? known : flake
    this.flakes.set(command, { ...kept, beside: known?.beside || flake.beside })
  }

  #sync({ base, history, given, isWhole }: Extract<Fact, { type: 'synced' }>): void {
    this.beforeSync = isWhole ? undefined : this.version
    this.#missionSpec = { ...this.missionSpec, base }
    this.baseline = null
    this.accepted = history.map(({ task, head: merged, carriedBy }) =>
      Object.assign(this.task(task), { merged, carriedBy, inGroup: undefined, isMoved: true }),
    )
    for (const head of [base, ...history.map((each) => each.head)]) this.heads.set(head.commit, head)
    if (given) this.deliveries.given.push(given)
  }

  #amendRound(task: number, changes: Partial<TaskRecord['rounds'][number]>): void {
    Object.assign(this.task(task).rounds.at(-1) ?? {}, changes)
  }

  #learn(fact: Fact): unknown {
    const { at } = this
    switch (fact.type) {
      case 'draft': {
        const { plan, faults, edited = false, held = this.draft?.held ?? false } = fact
        const { revision = 0, edited: wasEdited = false } = this.draft ?? {}
        return (this.draft = { revision: revision + 1, plan, faults, edited: edited || wasEdited, held })
      }
      case 'previewed':
        return Object.assign(this.draft ?? {}, { preview: fact.preview })
      case 'launched':
        this.draft = null
        if (fact.spec.base) this.heads.set(fact.spec.base.commit, fact.spec.base)
        this.#missionSpec = fact.spec
        return this.#countPrimary()
      case 'members':
        return this.members.push(...fact.members.map((member) => ({ ...member, route: null, mail: [] })))
      case 'tasks':
        return fact.tasks.forEach((spec) => this.#addTask(spec))
      case 'amended': {
        const task = this.task(fact.task)
        const had = [...task.dropped, ...task.spec.checks]
        task.spec = { ...task.spec, ...fact.changes }
        this.#amendRound(fact.task, { amended: true })
        return (task.dropped = without(had, task.spec.checks))
      }
      case 'spec_amended': {
        const had = [...this.dropped, ...this.missionSpec.checks]
        this.#missionSpec = { ...this.missionSpec, ...fact.changes }
        return (this.dropped = without(had, this.missionSpec.checks))
      }
      case 'decision': {
        const { type: _, ...decision } = fact
        return this.decisions.push({ at, ...decision })
      }
      case 'required':
        for (const { index, merged } of fact.task === null ? this.tasks : [this.task(fact.task)])
          if (!merged) this.#amendRound(index, { amended: true })
        this.#missionSpec = { ...this.missionSpec, criteria: [...this.missionSpec.criteria, fact.text] }
        return this.required.push({ text: fact.text, task: fact.task })
      case 'synced':
        return this.#sync(fact)
      case 'moved':
        return (this.firstRoot ??= fact.from)
      case 'notified':
        return (this.notified = fact.notices)
      case 'saved':
        return Object.assign(this.task(fact.task), { work: fact.work, savedBy: fact.job })
      case 'dispatched':
        return this.dispatched.set(fact.origin.job, fact.origin)
      case 'located':
        return Object.assign(this.jobs.get(fact.job) ?? {}, { place: fact.place })
      case 'submitted': {
        const task = this.task(fact.task)
        task.savedBy = this.seq
        task.work = { commit: fact.submission.commit, base: fact.submission.base }
        return task.rounds.push({
          ...fact.submission,
          at,
          notesBefore: task.notesGiven,
          checks: [],
          flags: [],
          verdict: null,
          conflict: null,
        })
      }
      case 'ran':
        if (fact.run.flaky) this.#addFlake(fact.run.command, fact.run.flaky)
        return this.runs.set(fact.key, { run: fact.run, decisions: this.decisions.length })
      case 'checked':
        return this.#amendRound(fact.task, { checks: fact.checks, flags: fact.flags, verdict: null })
      case 'judged':
        return this.#amendRound(fact.task, { verdict: fact.verdict })
      case 'conflicted': {
        const { task, files, choices = [], checks, work } = fact
        return this.#amendRound(task, { conflict: { files, choices, checks }, toResolve: work })
      }
      case 'merged':
        Object.assign(this.task(fact.task), { merged: fact.head, inGroup: fact.inGroup })
        for (const task of this.task(fact.task).spec.resolves?.carries ?? [])
          this.task(task).carriedBy = fact.task
        if (this.task(fact.task).spec.resolves) this.beforeSync = undefined
        this.heads.set(fact.head.commit, fact.head)
        return this.accepted.push(this.task(fact.task))
      case 'baseline':
      case 'final':
        return (this[fact.type] = fact.checks)
      case 'trouble':
        return Object.assign(fact.task === null ? this : this.task(fact.task), {
          trouble: fact.text,
          reached: fact.reached,
          ...(fact.task !== null && { failure: undefined, machineCause: fact.cause }),
        })
      case 'note':
        return this.task(fact.task).notes.push(fact.text)
      case 'mail':
        return this.member(fact.to).mail.push({ from: fact.from, text: fact.text, job: fact.job })
      case 'read':
        return (this.member(fact.member).mail = [])
      case 'finding': {
        const { type: _, ...finding } = fact
        this.task(fact.task).findings.push(this.findings.length)
        return this.findings.push({ ...finding, judgeable: fact.authored, challenges: [] })
      }
      case 'findings_closed':
        return this.task(fact.task).findings.forEach((index) => (this.findings[index]!.judgeable = false))
      case 'challenge':
        return this.findings[fact.finding]?.challenges.push({ by: fact.by, text: fact.text })
      case 'reserved':
        this.member(fact.reservation.member).route = fact.reservation.route
        return this.reservations.set(fact.grant, fact.reservation)
      case 'released':
        return this.reservations.delete(fact.grant)
      case 'settled':
        return this.#settle(fact.grant, fact.used)
      case 'primary':
        this.#unpriced.push(fact)
        return this.#countPrimary()
      case 'switched':
        this.task(fact.task).switches.push({ from: fact.from, to: fact.to, code: fact.code })
        return (this.member(fact.member).route = fact.to)
      case 'warning': {
        const { key, code, message, urgent = false } = fact
        this.warned.add(key)
        return this.notices.push({
          id: this.notices.length,
          at,
          told: false,
          kind: 'warning',
          code,
          message,
          urgent,
        })
      }
      case 'waiting':
        return Object.assign(this.jobs.get(fact.job) ?? {}, {
          waiting: fact.outage && { ...fact.outage, since: at },
        })
      case 'untold':
        return (this.untold = fact.text)
      case 'told':
        this.untold = ''
        return fact.notices.forEach((id) => (this.notices[id]!.told = true))
      case 'delivered':
        return this.deliveries.add(fact.delivery, this.version, fact.given)
      case 'run_spec':
        return (this.runSpec = fact.spec)
      case 'routed':
        return (this.task(fact.task).route = fact.route)
      case 'answered':
        return (this.task(fact.task).answer = fact.answer)
      case 'failed':
        return (this.task(fact.task).failure = fact.failure)
      case 'steered':
        return this.steering.push(fact.text)
      case 'held':
        return (this.hold = fact.reason)
      case 'resumed':
        return (this.endedAtResume = fact.ended)
      case 'deferred':
      case 'group_failed':
        return undefined // They are only news for the feed.
    }
  }
}
