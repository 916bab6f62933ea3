import type { ObjectStore } from '../actors/ports/repository.ts'

type Texts = Map<string, Promise<string | undefined>>

/** The files of one commit. */
export interface Files {
  paths: ReadonlySet<string>
  read(path: string): Promise<string | undefined>
}

/**
 * Reads the heads that submissions stand on. Each submission is held to the scripts of every check in the mission,
 * so a text is read once, and again only when a merge has changed it.
 */
export class BaseFiles {
  readonly #objects: Pick<ObjectStore, 'read' | 'files' | 'changes'>
  #latest: { commit: string; texts: Texts } | undefined

  constructor(objects: Pick<ObjectStore, 'read' | 'files' | 'changes'>) {
    this.#objects = objects
  }

  async of(commit: string): Promise<Files> {
    const [paths, texts] = await Promise.all([this.#objects.files(commit), this.#textsOf(commit)])
    const present = new Set(paths)
    const read = (path: string) => {
      const text = texts.get(path) ?? this.#objects.read(commit, path)
      texts.set(path, text)
      text.catch(() => texts.delete(path))
      return text
    }
    return { paths: present, read: async (path) => (present.has(path) ? read(path) : undefined) }
  }

  async #textsOf(commit: string): Promise<Texts> {
    const latest = this.#latest
    if (latest?.commit === commit) return latest.texts
    const changes = latest?.texts.size ? await this.#objects.changes(latest.commit, commit) : undefined
    const texts: Texts = new Map(changes && latest!.texts)
    for (const { path } of changes ?? []) texts.delete(path)
    this.#latest = { commit, texts }
    return texts
  }
}
