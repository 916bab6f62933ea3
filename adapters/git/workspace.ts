import { existsSync, readFileSync } from 'node:fs'
import { basename, join, relative, resolve } from 'node:path'
import type { WorkspaceFolders } from '../../actors/ports/host.ts'
import type {
  CheckoutOptions,
  Revision,
  Seed,
  SeedBuild,
  SeedUse,
  WorkOrigin,
  Workspace,
} from '../../actors/ports/repository.ts'
import { allOf, KeyedQueue } from '../../support/concurrency.ts'
import { refusal } from '../../support/refusal.ts'
import { remove } from '../../support/scratch.ts'
import { captureTree, rewrittenFiles, unchangedTree, type CaptureSource } from './capture.ts'
import { inspect, namesIn, writeDurably, readJson, removeTree, slug, runProgram } from './disk.ts'
import { checkOut } from './checkout.ts'
import { provision, keepReusable, type Provisioned } from './provision.ts'
import { explain } from './failures.ts'
import { GitError, withEnv, type GitContext } from './git.ts'
import { linkNeighbours, OwnFolders } from './surroundings.ts'
import { dueInstall } from './package-managers.ts'
import { createMemberGit, retireMemberGit } from './member-git.ts'
import type { MissionFiles } from './mission-files.ts'
import { endProcesses, markerOf } from './processes.ts'
import { dateFiles, outdateOutput } from './seeds/dates.ts'
import { plantSeed, takeSeed, type Site, type StoredSeed } from './seeds/seed.ts'
import { buildCaches } from './seeds/toolchains.ts'
import { setupEditsIn, withoutSetupEdits, type SetupEdits } from './setup-edits.ts'
import { emptyTreeLike } from './store.ts'
import { editedSubmodules, checkOutSubmodules } from './submodules.ts'
import { environmentFor, manifestsOf, type WorkspaceInputs } from './workspace-inputs.ts'

/** What a directory holds. It is on disk, out of the member's reach, and written before it is relied on. */
interface WorkspaceState extends Provisioned {
  /** Absent while a checkout is under way, and after release: the files are then nobody's work. */
  holds?: Revision & {
    attributes: string
    label?: string
    files: string[]
    submodules: WorkspaceInputs['submodules']
    manifests?: string[]
  }
  saved?: Revision & { label: string }
  setupEdits?: SetupEdits | undefined
}

/** An origin as one line, for the state file and the subjects of saved commits. A task's id holds no space. */
const labelOf = ({ task, job, base }: WorkOrigin): string => `${task} ${job} ${base}`

function originOf(label: string): WorkOrigin {
  const [task = '', job, base = ''] = label.split(' ')
  return { task, job: Number(job), base }
}

/** Several objects may stand for one directory, so they share the queue that orders its operations. */
const byDirectory = new KeyedQueue()

export class GitWorkspace implements Workspace {
  readonly path: string
  readonly #mission: MissionFiles
  /** Holds the directory, among links to the project's neighbours. */
  readonly #top: string
  readonly #own: OwnFolders
  readonly #records: string
  readonly #stateFile: string
  readonly #stampFile: string
  readonly #index: string
  readonly #context: GitContext
  /** Those of a checkout that this object has begun. Its setup runs before the state is on disk. */
  #manifests: string[] | undefined
  /** A seed was planted since the last checkout began. */
  #isWarm = false

  /** `folder` is a slug. */
  constructor(mission: MissionFiles, folder: string) {
    this.#mission = mission
    this.#top = join(mission.workspaces, folder)
    this.path = join(this.#top, mission.inputs.nesting ?? '')
    this.#own = new OwnFolders(this.#top)
    this.#records = join(mission.directory, 'workspaces', folder)
    this.#stateFile = join(this.#records, 'state.json')
    this.#index = join(this.#records, 'cache', 'index')
    this.#stampFile = join(this.#records, 'cache', 'stamp')
    // Muster's own Git carries the marker too, so that one which outlives a crash is ended like any other process.
    this.#context = withEnv(mission.store.at(this.path, this.#index), { [markerOf(this.path)]: '1' })
  }

  get env(): Readonly<Record<string, string>> {
    const { root, dependencies } = this.#mission.inputs
    const state = this.#stateNow()
    const environments = [
      ...dependencies.filter(
        (path) => !path.endsWith('node_modules') && existsSync(join(root!, path, 'pyvenv.cfg')),
      ),
      ...(state?.kept.filter(({ names }) => names.includes('pyvenv.cfg')).map(({ path }) => path) ?? []),
    ]
    return environmentFor(this.path, this.#mission.inputs, environments)
  }

  get folders(): WorkspaceFolders {
    const { temporary, packages, builds } = this.#own
    return {
      temporary,
      packages,
      builds,
      project: this.#mission.inputs.root,
      manifests: this.#manifests ?? this.#stateNow()?.holds?.manifests ?? [],
    }
  }

  checkout(commit: string, options: CheckoutOptions = {}) {
    return this.#queued(async () => {
      const mission = this.#mission
      const context = this.#context
      const { store, inputs } = mission
      const [tree, { manifests, attributes }] = await Promise.all([
        store.treeOf(commit),
        manifestsOf(store, commit),
      ])
      const { origin, files = [], install, clean = false } = options
      const { outdated = [], installer } = options.setup
        ? {}
        : await dueInstall(store, inputs, commit, manifests)
      const setup = options.setup ?? (install && installer ? { command: installer, run: install } : undefined)
      this.#manifests = Object.keys(manifests)
      this.#isWarm = false
      const label = origin && labelOf(origin)
      const target = {
        mission,
        context,
        directory: this.path,
        stampFile: this.#stampFile,
        tree,
        manifests,
        setup,
        clean,
      }
      const before = await this.#saveAndDisown()
      let reusable = await keepReusable(target, before)
      try {
        // With other attributes, files that Git takes for unchanged would keep their old line endings.
        const reuseIndex = before.holds?.attributes === attributes
        await checkOut(context, commit, reuseIndex, reusable.kept)
      } catch (error) {
        if (!(error instanceof GitError)) throw error
        // The content is saved, so whatever is in the way can go.
        reusable = { kept: [] }
        await removeTree(this.path)
        await checkOut(context, commit, false, [])
      }
      const submodules = await checkOutSubmodules(store, context, commit, inputs.submodules)
      await allOf([
        createMemberGit(mission, this.path, commit, this.#index),
        ...(options.forCheck || clean ? [outdateOutput(context)] : []),
      ])
      if (inputs.root) await linkNeighbours(inputs.root, this.path, this.#top)
      // A setup that is not run again may have put its products into the temporary folder.
      const keepsProducts = reusable.setup?.installsOnly === false
      await this.#own.prepare({ temporary: !keepsProducts, builds: clean })
      // What a setup has installed may need what it put into a cache, such as a browser.
      const hasProducts = reusable.kept.some(({ kind }) => kind !== 'copied')
      if (options.forCheck) await this.#own.forgetBuilds(hasProducts ? buildCaches : undefined)
      const provisioned = await provision(target, reusable)
      if ('failedSetup' in provisioned) return { ...provisioned, outdated }
      if (provisioned.setup && this.#isWarm) provisioned.setup.warm = true
      const saved = before.saved?.label === label ? before.saved : undefined
      const holds = {
        commit,
        tree,
        attributes,
        label,
        files: [...files],
        submodules,
        manifests: this.#manifests,
      }
      const state = { ...provisioned, saved, holds }
      const setupEdits = provisioned.setup?.editsTracked
        ? await setupEditsIn(store, this.#source(state, []), tree)
        : undefined
      await this.#write({ ...state, setupEdits })
      return { outdated: setup ? [] : outdated }
    })
  }

  backdate() {
    return dateFiles(this.#context, new Set())
  }

  takeSeed(build: SeedBuild) {
    return this.#queued(async () => {
      await endProcesses(this.path)
      return takeSeed(this.#site(), join(this.#mission.seeds, basename(this.#top)), build)
    })
  }

  async plantSeed(given: Seed, use: SeedUse) {
    const seed = given as StoredSeed
    // A source that the setup made before the seed was built would look older than what is made of it.
    const hasProducts = this.#stateNow()?.kept.some(({ kind }) => kind === 'generated')
    if (hasProducts && ((await inspect(this.#stampFile))?.mtimeMs ?? 0) < seed.madeAt) return false
    const isPlanted = await plantSeed(this.#site(), seed, use).catch(explain)
    this.#isWarm ||= isPlanted
    return isPlanted
  }

  rewritten() {
    return this.#queued(async () => {
      const { store } = this.#mission
      const { kept, holds } = await this.#read()
      const files = await rewrittenFiles(
        store,
        this.#context,
        kept.map(({ path }) => path),
      )
      const submodules = await editedSubmodules(store, this.#context, holds?.submodules ?? [])
      return Object.fromEntries([...files, ...submodules.map(({ path, tree }) => [path, tree] as const)])
    })
  }

  leftBehind(paths: readonly string[]): string[] {
    const { root } = this.#mission.inputs
    return paths
      .map((path) => relative(this.path, resolve(this.path, path)))
      .filter(
        (name) =>
          root &&
          !name.startsWith('../') &&
          existsSync(join(root, name)) &&
          !existsSync(join(this.path, name)),
      )
  }

  capture({ parent, message, files }: Parameters<Workspace['capture']>[0]) {
    return this.#queued(async () => {
      const state = await this.#read()
      if (!state.holds || !(await inspect(this.path))) {
        throw refusal('workspace_missing', `${this.path} holds no checkout.`, 'Start the task again.')
      }
      const [edited] = await editedSubmodules(this.#mission.store, this.#context, state.holds.submodules)
      if (edited) {
        throw refusal(
          'submodule_edited',
          `Files in the submodule ${edited.path} were changed, and a result cannot carry that.`,
          'Undo those changes, and make the change outside the submodule.',
        )
      }
      const source = this.#source(await this.#remember(state, files), files)
      const { tree, missing } = await captureTree(this.#mission.store, { ...source, refuseOversized: true })
      const own = await withoutSetupEdits(this.#mission.store, tree, state.setupEdits, files)
      return { ...(await this.#mission.store.commit(own, parent, message)), missing }
    })
  }

  save() {
    return this.#queued(async () => {
      await endProcesses(this.path)
      const { holds, saved } = await this.#save(await this.#read())
      if (holds && (await inspect(this.path)) && !(await inspect(join(this.path, '.git', 'HEAD')))) {
        await retireMemberGit(this.path, this.#archive(holds.label))
        await createMemberGit(this.#mission, this.path, holds.commit, this.#index)
      }
      return saved && { commit: saved.commit, tree: saved.tree, origin: originOf(saved.label) }
    })
  }

  /** Saves the directory and removes it. Returns its size in bytes if `measure` is set. */
  release(measure: boolean): Promise<number> {
    return byDirectory.run(this.path, async () => {
      await this.#saveAndDisown()
      const usage = measure ? await runProgram('du', ['-sk', this.#top]).catch(() => '0') : '0'
      await Promise.all([removeTree(this.#top), this.#own.remove(), remove(join(this.#records, 'cache'))])
      return Number.parseInt(usage) * 1024
    })
  }

  #site(): Site {
    const { store, inputs } = this.#mission
    const installed = this.#stateNow()?.kept.filter(({ kind }) => kind === 'installed') ?? []
    return {
      store,
      context: this.#context,
      tops: [this.#top, this.#own.top],
      staging: { directory: join(this.#records, 'cache', 'seed'), builds: join(this.#own.top, 'seed') },
      builds: this.#own.builds,
      supplied: [
        ...inputs.dependencies,
        ...inputs.included,
        ...(inputs.installed ?? []),
        ...installed.map(({ path }) => path),
      ],
    }
  }

  #stateNow(): WorkspaceState | undefined {
    return existsSync(this.#stateFile)
      ? (JSON.parse(readFileSync(this.#stateFile, 'utf8')) as WorkspaceState)
      : undefined
  }

  async #read(): Promise<WorkspaceState> {
    const state = await readJson<WorkspaceState>(this.#stateFile).catch(() => undefined)
    if (state) return state
    if ((await namesIn(this.path)).length === 0) return { kept: [] }
    throw refusal(
      'workspace_unknown',
      `The record of what ${this.path} holds is lost or damaged.`,
      'Take what you need from that directory, then delete it.',
    )
  }

  #write(state: WorkspaceState): Promise<void> {
    return writeDurably(this.#stateFile, JSON.stringify(state))
  }

  /** Records the names of ignored files that were captured, because later saves must keep them too. */
  async #remember(state: WorkspaceState, files: readonly string[]): Promise<WorkspaceState> {
    const { holds } = state
    if (!holds || files.every((file) => holds.files.includes(file))) return state
    const next = { ...state, holds: { ...holds, files: [...new Set([...holds.files, ...files])] } }
    await this.#write(next)
    return next
  }

  #queued<T>(job: () => Promise<T>): Promise<T> {
    return byDirectory.run(this.path, job).catch(explain)
  }

  #archive(label: string | undefined): string | undefined {
    return label === undefined ? undefined : join(this.#mission.directory, 'history', slug(label))
  }

  #source({ holds, kept }: WorkspaceState, files: readonly string[]): CaptureSource {
    const paths = (generated: boolean): string[] =>
      kept.filter(({ kind }) => (kind === 'generated') === generated).map(({ path }) => path)
    return {
      context: this.#context,
      commit: holds!.commit,
      dependencies: paths(false),
      included: this.#mission.inputs.included,
      generated: { paths: paths(true), stampFile: this.#stampFile },
      files,
    }
  }

  async #save(state: WorkspaceState): Promise<WorkspaceState> {
    const { holds } = state
    if (holds?.label === undefined || !(await inspect(this.path))) return state
    const { store, refs } = this.#mission
    const { label } = holds
    const keep = async (tree: string, parent: string | null, name: string): Promise<Revision> => {
      const revision = await store.commit(tree, parent, name)
      await store.pin(`${refs}/saved`, revision.commit)
      return revision
    }
    for (const { path, commit, tree } of await editedSubmodules(store, this.#context, holds.submodules)) {
      await keep(tree, commit === emptyTreeLike(commit) ? null : commit, `${label} in ${path}`)
    }
    const source = this.#source(state, holds.files)
    const found = (await unchangedTree(source)) ?? (await captureTree(store, source)).tree
    const tree = await withoutSetupEdits(store, found, state.setupEdits, holds.files)
    if (state.saved?.tree === tree) return state
    const { commit } = tree === holds.tree ? holds : await keep(tree, holds.commit, label)
    const next = { ...state, saved: { commit, tree, label } }
    await this.#write(next)
    return next
  }

  /** Ends processes, saves the work and records that the files may now go. Returns what was there. */
  async #saveAndDisown(): Promise<WorkspaceState> {
    await endProcesses(this.path)
    const state = await this.#save(await this.#read())
    await retireMemberGit(this.path, this.#archive(state.holds?.label))
    await this.#write({ kept: [], saved: state.saved })
    return state
  }
}
