import { randomUUID } from 'node:crypto'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { allOf } from '../../support/concurrency.ts'
import { copyIndex, each, inspect, namesIn, removeTree, textOf } from './disk.ts'
import type { MissionFiles } from './mission-files.ts'
import { noRefs } from './refs.ts'
import { configText, defaultAuthor, formatSettings, type GitSettings } from './store.ts'

// The `.git` that a member sees. It borrows the store's objects, and the host never runs Git in it.

export async function createMemberGit(
  { store, inputs }: MissionFiles,
  directory: string,
  commit: string,
  index: string,
): Promise<void> {
  const gitDirectory = join(directory, '.git')
  const { packed, symbolic, branch, settings } = inputs.refs ?? noRefs
  const config: GitSettings = [
    ...settings,
    ...formatSettings(commit),
    ...defaultAuthor,
    ...inputs.settings.filter(([key]) => key !== 'lfs.storage'),
    // The user's global hooks and signing key are not for a member's throwaway commits.
    ['core.hooksPath', '/dev/null'],
    ['core.fsmonitor', 'false'],
    ['commit.gpgsign', 'false'],
    ['tag.gpgsign', 'false'],
    ['gc.auto', '0'],
  ]
  const write = async (name: string, text: string) => {
    if (text === '') return
    await mkdir(dirname(join(gitDirectory, name)), { recursive: true })
    await writeFile(join(gitDirectory, name), text)
  }
  await allOf([
    write('config', configText(config)),
    write(`refs/heads/${branch}`, `${commit}\n`),
    write('packed-refs', packed),
    ...symbolic.map(([name, target]) => write(name, `ref: ${target}\n`)),
    write('objects/info/alternates', `${join(store.gitDirectory, 'objects')}\n`),
    ...['shallow', 'info/exclude', 'info/attributes'].map(async (name) =>
      write(name, await textOf(join(store.gitDirectory, name))),
    ),
  ])
  await copyIndex(index, join(gitDirectory, 'index'))
  await writeFile(join(gitDirectory, 'HEAD'), `ref: refs/heads/${branch}\n`)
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
