import TinyQueue from 'tinyqueue'
import { chainLengths } from '../../schemas/task-graph.ts'
import type { Job, JobKind } from '../../machines/messages.ts'
import { isFree } from '../../machines/jobs.ts'
import { mayReview, mayWrite, readyTasks } from '../../machines/rules.ts'
import { stateOf, type RunContext, type TaskContext, type TaskState } from '../../machines/snapshot.ts'
import type { Member } from './facts.ts'
import { nextGroup } from './merge-policy.ts'
import type { State } from './state.ts'

type Proposal = Omit<Job, 'id'> & { ahead?: number[] }

/** Tasks that wait for the same kind of job from the same members. */
interface Queue {
  kind: JobKind
  /** Who may take it, best first. Empty for a job that needs no member. */
  members: number[]
  /** The member with first call on it. */
  favourite: number | undefined
  tasks: TinyQueue<number>
}

const jobFor: Partial<Record<TaskState, JobKind>> = {
  ready: 'work',
  submitted: 'check',
  checked: 'review',
}

const onlyReviews = ({ policy, role = '' }: Member) => policy.readOnly || /^review(er|s)?$/i.test(role)

/** Applies each wish in turn, unless it would leave nobody. */
const narrow = (members: number[], ...wishes: ((member: number) => boolean)[]) =>
  wishes.reduce((left, wish) => (left.some(wish) ? left.filter(wish) : left), members)

/** The members of a run are alike, so any free one will do. */
function nextAgent(run: RunContext): Proposal | undefined {
  const [task] = readyTasks(run)
  const member = [...Array(run.team).keys()].find((each) => isFree(run, each))
  return task === undefined || member === undefined ? undefined : { kind: 'delegate', task, member }
}

/**
 * Chooses which job to propose next. It is policy only: the machines decide whether a job may start.
 * Its cost follows the size of the team, not that of the mission.
 */
export class Scheduler {
  readonly #state: State
  readonly #queues = new Map<string, Queue>()
  /** Where each task waits now. A queue's entry for a task that has moved on is skipped. */
  readonly #places = new Map<number, Queue>()
  readonly #approved = new Set<number>()
  /** The length of the chain that waits on each task. The longest goes first. */
  readonly #ranks: number[] = []
  #team = 0

  constructor(state: State) {
    this.#state = state
  }

  get hasWaiting(): boolean {
    return this.#places.size + this.#approved.size > 0
  }

  /** Call it for each task whose snapshot changed. */
  update(index: number): void {
    this.#rankNewTasks()
    const snapshot = this.#state.task(index)
    const state = stateOf(snapshot)
    if (state === 'approved') this.#approved.add(index)
    else this.#approved.delete(index)
    const kind = jobFor[state]
    if (!kind) return void this.#places.delete(index)
    const { author, reviewer, authors } = snapshot.context
    const { spec, abandoned } = this.#state.ledger.task(index)
    const traits = [this.#team, author, reviewer, authors, spec.prefer, abandoned.member]
    const key = kind === 'work' || kind === 'review' ? `${kind} ${traits.join('|')}` : kind
    const queue = this.#queues.get(key) ?? this.#openQueue(kind, snapshot.context)
    this.#queues.set(key, queue)
    if (this.#places.get(index) === queue) return
    this.#places.set(index, queue)
    queue.tasks.push(index)
  }

  next(checkSlots: number, commandSlots = checkSlots): Proposal | undefined {
    const { mission, missionState, run } = this.#state
    if (run) return stateOf(run) === 'working' ? nextAgent(run.context) : undefined
    if (missionState === 'settled') return { kind: 'verify', task: null, member: null }
    if (missionState !== 'working' || !mission) return undefined
    const { live, team } = mission.context
    if (team !== this.#team) {
      this.#team = team
      for (const task of this.#places.keys()) this.update(task)
    }
    const busy = new Set(live.map(({ member }) => member))
    let best: (Proposal & { urgency: number }) | undefined
    for (const [key, queue] of this.#queues) {
      const { kind, members, favourite, tasks } = queue
      while (tasks.length > 0 && this.#places.get(tasks.peek()!) !== queue) tasks.pop()
      const task = tasks.peek()
      if (task === undefined) {
        this.#queues.delete(key)
      } else if (kind === 'check') {
        if (live.filter((job) => job.kind === kind).length < checkSlots) return { kind, task, member: null }
      } else {
        const free = members.filter((each) => !busy.has(each))
        const member = kind === 'review' && free.length === 2 ? this.#spareReviewer(free) : free[0]
        // A member takes what waits for it alone first. At equal rank, a review finishes what was begun.
        const urgency = (member === favourite ? 1e9 : 0) + 2 * this.#ranks[task]! + Number(kind === 'review')
        if (member !== undefined && urgency > (best?.urgency ?? 0)) best = { kind, task, member, urgency }
      }
    }
    return best ? { kind: best.kind, task: best.task, member: best.member } : this.#nextMerge(commandSlots)
  }

  /** Takes the one whose own work is up for review, or that work would find only its author left. */
  #spareReviewer(free: number[]): number {
    const state = this.#state
    const checking = state.live.flatMap((job) => (job.kind === 'check' ? job.task : []))
    const checked = [...this.#queues.values()].flatMap(({ kind, tasks }) =>
      kind === 'review' ? (tasks.peek() ?? []) : [],
    )
    const authors = [...checking, ...checked].map((task) => state.task(task).context.author)
    return free.find((member) => authors.includes(member)) ?? free[0]!
  }

  #nextMerge(commandSlots: number): Proposal | undefined {
    const state = this.#state
    const { live, queue } = state
    const running = live.flatMap((job) => (job.kind === 'merge' ? job.task : []))
    const ahead = nextGroup({
      queue,
      running,
      approved: [...this.#approved].sort(this.#byRank),
      hasSlot: live.filter(({ member }) => member === null).length < commandSlots,
      expectsMore: live.length > running.length,
      isNeeded: (task) => state.task(task).context.dependents.length > 0,
    })
    const task = ahead?.pop()
    if (task === undefined) return undefined
    return { kind: 'merge', task, member: null, ...(ahead!.length > 0 && { ahead }) }
  }

  readonly #byRank = (a: number, b: number): number => this.#ranks[b]! - this.#ranks[a]! || a - b

  #openQueue(kind: JobKind, task: TaskContext): Queue {
    const tasks = new TinyQueue<number>([], this.#byRank)
    if (kind !== 'work' && kind !== 'review') return { kind, members: [], favourite: undefined, tasks }
    const { ledger } = this.#state
    const { spec, abandoned } = ledger.task(task.place.index)
    const team = [...ledger.members.keys()]
    const reviewsOnly = (member: number) => task.reviewed && onlyReviews(ledger.member(member))
    const didNotFail = (member: number) => member !== abandoned.member
    const leavesReviewer = (member: number) => new Set([...task.authors, member]).size < team.length
    const members =
      kind === 'review'
        ? narrow(
            team.filter((member) => mayReview(task, member)),
            didNotFail,
            reviewsOnly,
          )
        : narrow(
            team.filter((member) => mayWrite(task, member)),
            leavesReviewer,
            (member) => !reviewsOnly(member) || ledger.member(member).name === spec.prefer,
            didNotFail,
          )
    const preferred = members.find((member) => kind === 'work' && ledger.member(member).name === spec.prefer)
    const bound = kind === 'work' ? task.author : task.reviewer
    const ordered = members.sort((a, b) => Number(b === preferred) - Number(a === preferred))
    return { kind, members: ordered, favourite: bound ?? preferred, tasks }
  }

  #rankNewTasks(): void {
    const { tasks, tasksById, members } = this.#state.ledger
    const first = this.#ranks.length
    if (first === tasks.length) return
    this.#team ||= members.length
    const added = tasks.slice(first)
    const needs = added.map(({ spec }) =>
      spec.needs.map((id) => tasksById.get(id)!.index - first).filter((place) => place >= 0),
    )
    chainLengths(needs).forEach((length, place) => {
      const inherited = this.#ranks[tasksById.get(added[place]!.spec.replaces ?? '')?.index ?? -1] ?? 1
      this.#ranks.push(Math.max(length, inherited))
    })
  }
}
