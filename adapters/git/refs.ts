// The user's branches, tags and remotes, as a workspace's `.git` shows them.
import { git } from './git.ts'
import type { Project } from './project.ts'
import type { GitSettings } from './store.ts'

export interface UserRefs {
  /** In the format of `packed-refs`. */
  packed: string
  /** Such as `refs/remotes/origin/HEAD`, with what it points at. */
  symbolic: [name: string, target: string][]
  /** The workspace's own branch. */
  branch: string
  settings: GitSettings
}

export const noRefs: UserRefs = { packed: '', symbolic: [], branch: 'work', settings: [] }

/** A member can see where a remote is, but gets no password from its address and cannot push by its name. */
function remoteSettings({ settings }: Project): GitSettings {
  return [...settings].flatMap(([key, value]): GitSettings => {
    if (/^remote\..+\.fetch$|^branch\..+\.(remote|merge)$/.test(key)) return [[key, value]]
    if (!/^remote\..+\.url$/.test(key)) return []
    return [
      [key, value.replace(/^(https?:\/\/)[^/]*@/i, '$1')],
      [key.replace(/url$/, 'pushurl'), '/dev/null'],
    ]
  })
}

export async function refsOf(project: Project): Promise<UserRefs> {
  const format = '--format=%(objectname) %(refname) %(symref) %(HEAD)'
  const listing = await git(project.context, [
    'for-each-ref',
    format,
    'refs/heads',
    'refs/remotes',
    'refs/tags',
  ])
  const refs = (listing ? listing.split('\n') : []).map((line) => {
    const [object, name = '', target = '', mark] = line.split(' ')
    return { object, name, target, isCurrent: mark === '*' }
  })
  let { branch } = noRefs
  while (refs.some(({ name }) => `${name}/`.startsWith(`refs/heads/${branch}/`))) branch = `muster-${branch}`
  const current = refs.find(({ isCurrent }) => isCurrent)?.name.slice('refs/heads/'.length)
  const upstream = ['remote', 'merge'].flatMap((key): GitSettings => {
    const value = project.settings.get(`branch.${current}.${key}`)
    return value ? [[`branch.${branch}.${key}`, value]] : []
  })
  return {
    packed: refs.map(({ object, name, target }) => (target ? '' : `${object} ${name}\n`)).join(''),
    symbolic: refs.flatMap(({ name, target }) => (target ? [[name, target] as [string, string]] : [])),
    branch,
    settings: [...remoteSettings(project), ...upstream],
  }
}
