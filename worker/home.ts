import { mkdir, readdir, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Host } from '../actors/ports/host.ts'
import type { Repositories } from '../actors/ports/repository.ts'
import { gitRepositories } from '../adapters/git/index.ts'
import type { CoordinatorClient } from '../adapters/temporal/coordinator-client.ts'
import type { AttemptInput, CheckInput } from '../adapters/temporal/protocol.ts'
import { tryLock } from '../support/file-lock.ts'
import { faultsIn, faultText, messageOf } from '../support/refusal.ts'
import { firstLine } from '../support/text.ts'
import { WorkerMission } from './mission.ts'

/** No worker is told that a mission is over, so its directories go once it has sent nothing for this long. */
const idleMs = 10 * 60_000

interface OpenMission {
  mission: Promise<WorkerMission>
  jobs: number
  idle?: NodeJS.Timeout
}

/** Each worker of a machine gets a folder of its own: the first that no live process has claimed. */
export async function claimFolder(home: string) {
  for (let number = 1; ; number++) {
    const folder = join(home, 'workers', String(number))
    const lock = tryLock(join(folder, 'lock'))
    if (!lock) continue
    // The lock does not tell a person who holds it.
    await writeFile(join(folder, 'pid'), `${process.pid}\n`)
    return { folder, number, lock }
  }
}

/** Runs a worker's jobs, each among the directories that its mission has in the worker's folder. */
export class WorkerHome {
  readonly #repositories: Repositories
  /** A folder with an empty file for each mission, so that the next worker can clean up after a killed one. */
  readonly #registry: string
  readonly #host: Host
  readonly #checkSlots: number
  readonly #say: (text: string) => void
  readonly #missions = new Map<string, OpenMission>()
  #releasing = Promise.resolve()

  constructor(folder: string, host: Host, checkSlots: number, say: (text: string) => void) {
    this.#repositories = gitRepositories(folder)
    this.#registry = join(folder, 'missions')
    this.#host = host
    this.#checkSlots = checkSlots
    this.#say = say
  }

  attempt(input: AttemptInput, coordinator: CoordinatorClient) {
    const { order } = input
    return this.#run(input, order.conversation.label, coordinator.signal, (mission) =>
      mission.attempt(order, coordinator),
    )
  }

  check(input: CheckInput, signal: AbortSignal) {
    const title = `check \`${firstLine(input.order.command)}\``
    return this.#run(input, title, signal, (mission) => mission.check(input.order, signal))
  }

  /** Removes every mission's directories. Their files stay in the worker's Git store. */
  async clear(): Promise<void> {
    await mkdir(this.#registry, { recursive: true })
    for (const name of await readdir(this.#registry)) await this.#release(decodeURIComponent(name))
  }

  async #run<Value>(
    { mission: id, git }: AttemptInput | CheckInput,
    title: string,
    signal: AbortSignal,
    job: (mission: WorkerMission) => Promise<Value>,
  ) {
    const open = this.#missions.get(id) ?? { mission: this.#open(id, git), jobs: 0 }
    this.#missions.set(id, open)
    clearTimeout(open.idle)
    open.jobs++
    this.#say(`${id} ${title}: started`)
    const end = (how: string) => {
      this.#say(`${id} ${title}: ${signal.aborted ? 'halted' : how}`)
      if (--open.jobs === 0) open.idle = setTimeout(() => void this.#release(id), idleMs).unref()
    }
    const running = open.mission.then(job)
    await running.then(() => 'done', messageOf).then(end)
    return running
  }

  async #open(id: string, git: string): Promise<WorkerMission> {
    await this.#releasing
    await writeFile(join(this.#registry, encodeURIComponent(id)), '')
    return new WorkerMission(this.#repositories.workerRepository(id), git, this.#host, this.#checkSlots)
  }

  #release(id: string): Promise<void> {
    const open = this.#missions.get(id)
    clearTimeout(open?.idle)
    this.#missions.delete(id)
    const release = async () => {
      await open?.mission.then((mission) => mission.release()).catch(() => 'Its processes are ended below.')
      const { kept } = await this.#repositories.workerRepository(id).release({ measure: false })
      if (kept.length === 0) await rm(join(this.#registry, encodeURIComponent(id)), { force: true })
      return kept
    }
    return (this.#releasing = this.#releasing
      .then(release)
      .catch(faultsIn)
      .then((faults) => faults.forEach((fault) => this.#say(faultText(fault)))))
  }
}
