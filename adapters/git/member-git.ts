import { randomUUID } from 'node:crypto'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { copyIndex, each, inspect, namesIn, removeTree, textOf } from './disk.ts'
import { configText, formatSettings, type GitSettings, type GitStore } from './store.ts'

// The `.git` that a member sees. It borrows the store's objects, and the host never runs Git in it.

export async function createMemberGit(
  store: GitStore,
  directory: string,
  { commit, index, settings }: { commit: string; index: string; settings: GitSettings },
): Promise<void> {
  const gitDirectory = join(directory, '.git')
  const config: GitSettings = [
    ...formatSettings(commit),
    ['user.name', 'Muster'],
    ['user.email', 'muster@localhost'],
    ...settings.filter(([key]) => key !== 'lfs.storage'),
    // The user's global hooks and signing key are not for a member's throwaway commits.
    ['core.hooksPath', '/dev/null'],
    ['core.fsmonitor', 'false'],
    ['commit.gpgsign', 'false'],
    ['tag.gpgsign', 'false'],
    ['gc.auto', '0'],
  ]
  const inherited = await each(['shallow', 'info/exclude', 'info/attributes'], async (name) => [
    name,
    await textOf(join(store.gitDirectory, name)),
  ])
  const files = [
    ['config', configText(config)],
    ['refs/heads/work', `${commit}\n`],
    ['objects/info/alternates', `${join(store.gitDirectory, 'objects')}\n`],
    ...inherited.filter(([, text]) => text),
  ] as [string, string][]
  await each(files, async ([name, text]) => {
    await mkdir(dirname(join(gitDirectory, name)), { recursive: true })
    await writeFile(join(gitDirectory, name), text)
  })
  await copyIndex(index, join(gitDirectory, 'index'))
  await writeFile(join(gitDirectory, 'HEAD'), 'ref: refs/heads/work\n')
}

/** Takes `.git` away. If the member committed or stashed in it, it moves into `archive`. */
export async function retireMemberGit(directory: string, archive?: string): Promise<void> {
  const gitDirectory = join(directory, '.git')
  const used =
    (await inspect(gitDirectory))?.isDirectory() &&
    (await namesIn(join(gitDirectory, 'objects'))).some((name) => name !== 'info')
  if (!archive || !used)
    return rm(gitDirectory, { recursive: true, force: true }).catch(() => removeTree(gitDirectory))
  // Whoever looks into the archive must not run what a member configured.
  await each(['config', 'hooks'], (name) => rm(join(gitDirectory, name), { recursive: true, force: true }))
  await mkdir(archive, { recursive: true })
  await rename(gitDirectory, join(archive, `${randomUUID()}.git`))
}
