import { existsSync, readFileSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import type {
  Capture,
  CheckoutEnd,
  CheckoutOptions,
  Revision,
  SavedWork,
  WorkOrigin,
  Workspace,
} from '../../actors/ports/repository.ts'
import { KeyedQueue } from '../../support/concurrency.ts'
import { refusal } from '../../support/refusal.ts'
import { captureTree, unchangedTree, type CaptureSource } from './capture.ts'
import { inspect, namesIn, writeDurably, readJson, removeTree, slug, runProgram } from './disk.ts'
import { checkOut } from './checkout.ts'
import { provision, keepReusable, type Provisioned, type ProvisionTarget } from './provision.ts'
import { GitError, withEnv, type GitContext } from './git.ts'
import { installsOnly, outdatedManifests } from './package-managers.ts'
import { createMemberGit, retireMemberGit } from './member-git.ts'
import type { MissionFiles } from './mission-files.ts'
import { endProcesses, markerOf } from './processes.ts'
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
  }
  saved?: Revision & { label: string }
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
  readonly #records: string
  readonly #stateFile: string
  readonly #index: string

  /** `folder` is a slug. */
  constructor(mission: MissionFiles, folder: string) {
    this.#mission = mission
    this.path = join(mission.workspaces, folder)
    this.#records = join(mission.directory, 'workspaces', folder)
    this.#stateFile = join(this.#records, 'state.json')
    this.#index = join(this.#records, 'cache', 'index')
  }

  get env(): Readonly<Record<string, string>> {
    const { root, dependencies } = this.#mission.inputs
    const state = existsSync(this.#stateFile)
      ? (JSON.parse(readFileSync(this.#stateFile, 'utf8')) as WorkspaceState)
      : undefined
    const environments = [
      ...dependencies.filter(
        (path) => !path.endsWith('node_modules') && existsSync(join(root!, path, 'pyvenv.cfg')),
      ),
      ...(state?.kept.filter((kept) => kept.isVirtualEnvironment).map((kept) => kept.path) ?? []),
    ]
    return environmentFor(this.path, this.#mission.inputs, environments)
  }

  checkout(commit: string, options: CheckoutOptions = {}): Promise<CheckoutEnd> {
    return byDirectory.run(this.path, async () => {
      const { store, inputs } = this.#mission
      const [tree, { manifests, attributes }] = await Promise.all([
        store.treeOf(commit),
        manifestsOf(store, commit),
      ])
      const { setup, origin, files = [] } = options
      const label = origin && labelOf(origin)
      const wanted = {
        tree,
        manifests,
        setup,
        installsOnly: () => installsOnly(store, manifests, setup?.command),
      }
      const before = await this.#saveAndDisown()
      let reusable = await keepReusable(this.#target(), before, wanted)
      try {
        // With other attributes, files that Git takes for unchanged would keep their old line endings.
        await checkOut(
          this.#context(),
          commit,
          before.holds?.attributes === attributes,
          reusable.kept.map(({ path }) => path),
        )
      } catch (error) {
        if (!(error instanceof GitError)) throw error
        // The content is saved, so whatever is in the way can go.
        reusable = { kept: [] }
        await removeTree(this.path)
        await checkOut(this.#context(), commit, false, [])
      }
      const submodules = await checkOutSubmodules(store, this.#context(), commit, inputs.submodules)
      await createMemberGit(store, this.path, { commit, index: this.#index, settings: inputs.settings })
      const { failedSetup, ...provisioned } = await provision(this.#target(), reusable, wanted)
      if (failedSetup) return { outdated: [], failedSetup }
      const saved = before.saved?.label === label ? before.saved : undefined
      await this.#write({
        ...provisioned,
        saved,
        holds: { commit, tree, attributes, label, files: [...files], submodules },
      })
      return { outdated: setup ? [] : await outdatedManifests(store, inputs, commit, manifests) }
    })
  }

  capture({ parent, message, files }: Parameters<Workspace['capture']>[0]): Promise<Capture> {
    return byDirectory.run(this.path, async () => {
      const state = await this.#read()
      if (!state.holds || !(await inspect(this.path))) {
        throw refusal('workspace_missing', `${this.path} holds no checkout.`, 'Start the task again.')
      }
      const [edited] = await editedSubmodules(this.#mission.store, this.#context(), state.holds.submodules)
      if (edited) {
        throw refusal(
          'submodule_edited',
          `Files in the submodule ${edited.path} were changed, and a result cannot carry that.`,
          'Undo those changes, and make the change outside the submodule.',
        )
      }
      const source = this.#source(await this.#remember(state, files), files)
      const { tree, missing } = await captureTree(this.#mission.store, { ...source, refuseOversized: true })
      return { ...(await this.#mission.store.commit(tree, parent, message)), missing }
    })
  }

  save(): Promise<SavedWork | undefined> {
    return byDirectory.run(this.path, async () => {
      await endProcesses(this.path)
      const { holds, saved } = await this.#save(await this.#read())
      if (holds && (await inspect(this.path)) && !(await inspect(join(this.path, '.git', 'HEAD')))) {
        await retireMemberGit(this.path, this.#archive(holds.label))
        const { store, inputs } = this.#mission
        await createMemberGit(store, this.path, {
          commit: holds.commit,
          index: this.#index,
          settings: inputs.settings,
        })
      }
      return saved && { commit: saved.commit, tree: saved.tree, origin: originOf(saved.label) }
    })
  }

  /** Saves the directory and removes it. Returns its size in bytes if `measure` is set. */
  release(measure: boolean): Promise<number> {
    return byDirectory.run(this.path, async () => {
      await this.#saveAndDisown()
      const kibibytes = measure
        ? Number.parseInt(await runProgram('du', ['-sk', this.path]).catch(() => '0'))
        : 0
      await Promise.all([
        removeTree(this.path),
        rm(join(this.#records, 'cache'), { recursive: true, force: true }),
      ])
      return kibibytes * 1024
    })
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

  /** Muster's own Git carries the marker too, so that one which outlives a crash is ended before the next checkout. */
  #context(): GitContext {
    return withEnv(this.#mission.store.at(this.path, this.#index), { [markerOf(this.path)]: '1' })
  }

  #target(): ProvisionTarget {
    const stampFile = join(this.#records, 'cache', 'stamp')
    return { directory: this.path, context: this.#context(), stampFile, inputs: this.#mission.inputs }
  }

  #archive(label: string | undefined): string | undefined {
    return label === undefined ? undefined : join(this.#mission.directory, 'history', slug(label))
  }

  #source({ holds, kept }: WorkspaceState, files: readonly string[]): CaptureSource {
    const { context, stampFile, inputs } = this.#target()
    const paths = (generated: boolean): string[] =>
      kept.filter(({ kind }) => (kind === 'generated') === generated).map(({ path }) => path)
    return {
      context,
      commit: holds!.commit,
      dependencies: paths(false),
      included: inputs.included,
      generated: { paths: paths(true), stampFile },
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
    for (const { path, commit, tree } of await editedSubmodules(store, this.#context(), holds.submodules)) {
      await keep(tree, commit === emptyTreeLike(commit) ? null : commit, `${label} in ${path}`)
    }
    const source = this.#source(state, holds.files)
    const tree = (await unchangedTree(source)) ?? (await captureTree(store, source)).tree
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
