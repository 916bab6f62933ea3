// Which commands get a seed, and who waits for one. A seed is made by one run on the snapshot, so no code of a
// member's has had a hand in it. It is never added to.
import { cpus } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { awakeTime } from '../../support/clock.ts'
import type { CheckEnd, CheckOrder, Setup } from '../ports/executor.ts'
import type { Seed, Workspaces } from '../ports/repository.ts'

const mostSeeds = 4
/** Nobody waits for a seed that takes longer than this: the time may be that of its tests. */
const patienceMs = 120_000

export interface SeedRun {
  end: CheckEnd
  ms: number
  seed: Seed | undefined
}

type Build = (
  directory: string,
  order: CheckOrder,
  toolchains: string[],
  signal: AbortSignal,
) => Promise<SeedRun>

/** Waits for the promise, but for no longer than `ms`. */
async function atMost(ms: number, promise: Promise<unknown>, signal: AbortSignal): Promise<void> {
  const over = new AbortController()
  const timer = sleep(Math.max(ms, 0), undefined, { signal: AbortSignal.any([signal, over.signal]) })
  await Promise.race([promise, timer]).finally(() => over.abort())
}

/** Tells how long ago it was started, and whether the machine has had less than a quarter of its cores free since. */
function stopwatch() {
  const read = () => {
    const cores = cpus()
    const idle = cores.reduce((sum, { times }) => sum + times.idle, 0) / cores.length
    return { now: awakeTime(), idle }
  }
  const start = read()
  return () => {
    const { now, idle } = read()
    return { ms: now - start.now, wasBusy: idle - start.idle < (now - start.now) / 4 }
  }
}

interface Visit {
  ended: Promise<void>
  /** Absent while it waits for its turn on the machine. */
  watch?: ReturnType<typeof stopwatch>
}

/** One command's seed, and the directory that it was built in. */
export class SeedHome {
  readonly name: string
  readonly command: string
  readonly toolchains: readonly string[]
  readonly built: Promise<SeedRun | undefined>
  seed: Seed | undefined
  readonly #startedAt = awakeTime()
  #coldMs = 0
  #warmMs = Infinity
  #isSlow = false
  #isEndUsed = false
  #visit: Visit | undefined

  constructor(name: string, command: string, toolchains: string[], run: Promise<SeedRun>) {
    this.name = name
    this.command = command
    this.toolchains = toolchains
    // If it cannot run, the checks meet the same cause and report it.
    this.built = run.then(
      (done) => {
        this.seed = done.seed
        this.#coldMs = Math.max(done.ms, 1)
        return done
      },
      () => undefined,
    )
  }

  async ready(signal: AbortSignal): Promise<Seed | undefined> {
    await atMost(this.#startedAt + patienceMs - awakeTime(), this.built, signal)
    return this.seed
  }

  /** The seed's own run is a run on the snapshot, and stands for the first that is asked for. */
  async takeEnd(signal: AbortSignal): Promise<CheckEnd | undefined> {
    if (this.#isEndUsed) return undefined
    await atMost(2 ** 31 - 1, this.built, signal)
    this.#isEndUsed = true
    return (await this.built)?.end
  }

  /**
   * Gives `job` the directory, if it is free or worth the wait. Cold builds side by side beat warm ones in turn only
   * if most of the time goes to the tests, and there are cores to spare. `job` says when it starts.
   */
  async visit<Value>(job: (start: () => void) => Promise<Value>, signal: AbortSignal) {
    while (this.#visit) {
      const { ms = 0, wasBusy } = this.#visit.watch?.() ?? {}
      // The run that is there may hang.
      if (this.#isSlow || ms >= this.#coldMs * (wasBusy ? 4 : 1)) return undefined
      await atMost(this.#coldMs - (ms % this.#coldMs), this.#visit.ended, signal)
    }
    const { promise: ended, resolve } = Promise.withResolvers<void>()
    const visit: Visit = (this.#visit = { ended })
    try {
      const value = await job(() => (visit.watch = stopwatch()))
      const { ms, wasBusy } = visit.watch!()
      // The quickest, so that one change that rebuilds everything does not send the next checks away.
      this.#warmMs = Math.min(this.#warmMs, ms)
      this.#isSlow = this.#warmMs > this.#coldMs / 2 && !wasBusy
      return value
    } finally {
      this.#visit = undefined
      resolve()
    }
  }
}

export class WarmBuilds {
  readonly #workspaces: Pick<Workspaces, 'toolchains'>
  readonly #environment: () => string
  readonly #build: Build
  /** By all that the output depends on. */
  readonly #homes = new Map<string, SeedHome>()
  readonly #toolchains = new Map<string, Promise<string[]>>()
  readonly #stopped = new AbortController()

  constructor(workspaces: Pick<Workspaces, 'toolchains'>, environment: () => string, build: Build) {
    this.#workspaces = workspaces
    this.#environment = environment
    this.#build = build
  }

  toolchainsOf({ seeds }: Setup, line: string | undefined): Promise<string[]> {
    if (!seeds || !line) return Promise.resolve([])
    if (!this.#toolchains.has(line))
      this.#toolchains.set(
        line,
        this.#workspaces.toolchains(seeds.snapshot, line).catch(() => []),
      )
    return this.#toolchains.get(line)!
  }

  /** The mission's seeds. Those that are missing are begun. */
  async homes(setup: Setup): Promise<SeedHome[]> {
    for (const commands of setup.seeds?.commands ?? []) {
      const builds = await Promise.all(commands.map((command) => this.#toolchainsFor(setup, command)))
      if (builds.flat().length > 0)
        return commands.flatMap((command, at) => this.#homeOf(setup, command, builds[at]!) ?? [])
    }
    return []
  }

  /** The seed for a check: its command's own, or else one that serves any command of its tools. */
  async forCheck({ setup, command }: CheckOrder, signal: AbortSignal): Promise<SeedHome | undefined> {
    const homes = await this.homes(setup)
    const own = homes.find((home) => home.command === command)
    if (own) return (await own.ready(signal)) && own
    const tools = homes.length > 0 ? await this.#toolchainsFor(setup, command) : []
    const uses = (names: readonly string[] = []) => names.some((name) => tools.includes(name))
    for (const home of homes)
      if (uses(home.toolchains) && uses((await home.ready(signal))?.servesAll)) return home
    return undefined
  }

  /** A seed that is ready, and that even a cold check may take. */
  async exactFor({ setup, command }: CheckOrder): Promise<Seed | undefined> {
    const seeds = [...this.#homes.values()].flatMap(({ seed }) => (seed?.exact.length ? [seed] : []))
    const tools = seeds.length > 0 ? await this.#toolchainsFor(setup, command) : []
    return seeds.find(({ exact }) => exact.some((name) => tools.includes(name)))
  }

  /** The seed that is most likely to help with a member's command. */
  async forMember(setup: Setup, line: string, signal: AbortSignal): Promise<Seed | undefined> {
    const homes = await this.homes(setup)
    const tools = homes.length > 0 ? await this.toolchainsOf(setup, line) : []
    const fitting = homes.filter(({ toolchains }) => toolchains.some((name) => tools.includes(name)))
    return (fitting.find(({ command }) => line.includes(command)) ?? fitting.at(-1))?.ready(signal)
  }

  /** Ends the runs that are under way, and begins no more. */
  async stop(): Promise<void> {
    this.#stopped.abort()
    await Promise.all([...this.#homes.values()].map(({ built }) => built))
  }

  async #toolchainsFor(setup: Setup, command: string): Promise<string[]> {
    const found = await Promise.all([setup.command, command].map((line) => this.toolchainsOf(setup, line)))
    return found.flat()
  }

  #homeOf(setup: Setup, command: string, toolchains: string[]): SeedHome | undefined {
    if (toolchains.length === 0) return undefined
    const key = JSON.stringify([command, setup.command, setup.teardown, this.#environment()])
    const { signal } = this.#stopped
    if (!this.#homes.has(key) && this.#homes.size < mostSeeds && !signal.aborted) {
      // No other workspace has a longer name, so its path can take this one's place in a binary.
      const name = `check-warm-${this.#homes.size + 1}`
      const order = { commit: setup.seeds!.snapshot, command, setup, timeoutMs: setup.timeoutMs, clean: true }
      this.#homes.set(
        key,
        new SeedHome(name, command, toolchains, this.#build(name, order, toolchains, signal)),
      )
    }
    return this.#homes.get(key)
  }
}
