import { existsSync, realpathSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { isRunId } from '../actors/runtime/run-facts.ts'
import type { Store } from '../actors/ports/store.ts'
import { loadState, type State } from '../actors/runtime/state.ts'
import { latestOf } from '../actors/mission/location.ts'
import { isSameRepository } from '../adapters/git/identity.ts'
import { musterHome } from '../app/home.ts'
import { refusal } from '../support/refusal.ts'
import { openUpgradedStore } from '../persistence/store.ts'
import type { GlobalOptions } from './output.ts'

/** The nearest directory with a `.git`. Loading Git's library to ask would double the time of `status`. */
export function findRepositoryRoot({ repo = '.' }: GlobalOptions): string | undefined {
  const start = resolve(repo)
  for (let path = existsSync(start) ? realpathSync(start) : '/'; ; path = dirname(path)) {
    if (existsSync(join(path, '.git'))) return path
    if (path === dirname(path)) return undefined
  }
}

export function repositoryRootOf(options: GlobalOptions): string {
  const root = findRepositoryRoot(options)
  if (root !== undefined) return root
  throw refusal(
    'not_a_repository',
    `${resolve(options.repo ?? '.')} is not in a Git repository.`,
    'Run it in one, or name one with --repo.',
  )
}

export async function withStore<Value>(use: (store: Store) => Value | Promise<Value>): Promise<Value> {
  const store = await openUpgradedStore(musterHome())
  try {
    return await use(store)
  } finally {
    store.close()
  }
}

/** The given id, or else the repository's latest mission. */
export async function missionIdOf(
  store: Store,
  id: string | undefined,
  options: GlobalOptions,
): Promise<string> {
  if (isRunId(id)) throw refusal('usage', `${id} is a delegation, not a mission.`, `See "muster runs ${id}".`)
  if (id !== undefined) return id
  const root = repositoryRootOf(options)
  const latest = await latestOf(store, { isSame: isSameRepository }, root)
  if (latest) return latest.id
  throw refusal('unknown_mission', `${root} has no mission yet.`, 'Start one with "muster run".')
}

export const withState = <Value>(
  id: string | undefined,
  options: GlobalOptions,
  use: (state: State, store: Store) => Value | Promise<Value>,
) => withStore(async (store) => use(loadState(store, await missionIdOf(store, id, options)).state, store))

/** For a command whose words are a text, perhaps after an id. */
export function idAndText(words: readonly string[]): [id: string | undefined, text: string] {
  const id = /^[md]-\w+$/.test(words[0] ?? '') ? words[0] : undefined
  const text = words.slice(id === undefined ? 0 : 1).join(' ')
  if (text.trim()) return [id, text]
  throw refusal('usage', 'There is no text.', 'Say what you want, in quotes.')
}
