import { randomUUID } from 'node:crypto'
import { rename } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import type { Remote, Revision } from '../../actors/ports/repository.ts'
import { messageOf, refusal } from '../../support/refusal.ts'
import { inspect, slug } from './disk.ts'
import { git, plainFetch, runOnRemote, withEnv } from './git.ts'
import type { MissionFiles } from './mission-files.ts'
import { openProject } from './project.ts'

const pushCommand = ['push', '--no-verify', '--no-signed', '--no-follow-tags', '--recurse-submodules=no']

/** The address, and the user's config file, which may hold the credentials for it. */
async function locate(root: string | null, remote: string): Promise<{ url: string; configFile?: string }> {
  if (!root) return { url: (await inspect(remote)) ? resolve(remote) : remote }
  const { settings, commonDirectory } = await openProject(root)
  const named = settings.get(`remote.${remote}.url`) ?? remote
  const url = (await inspect(resolve(root, named))) ? resolve(root, named) : named
  return { url, configFile: join(commonDirectory, 'config') }
}

/** Commits that travel through a remote, under `refs/muster/<mission>/` and nowhere else. */
export function openRemote(
  mission: MissionFiles,
  root: string | null,
  remote: string,
  signal?: AbortSignal,
): Remote {
  const { store } = mission
  const prefix = `refs/${mission.refs}/`
  const context = withEnv(store.context, { GIT_ALLOW_PROTOCOL: 'file:git:http:https:ssh' })

  const runThere = async (command: readonly string[], refs: readonly string[]): Promise<string> => {
    if (!(await store.exists())) await store.configure([])
    const { url, configFile } = await locate(root, remote)
    try {
      return await runOnRemote(context, [...command, '--', url, ...refs], configFile, signal)
    } catch (error) {
      signal?.throwIfAborted()
      const what = `The Git remote ${remote} failed: ${messageOf(error).replace(/\s+/g, ' ')}`
      const next =
        'Check its address, and that this machine may fetch from it and push to it without a prompt.'
      throw refusal('remote_failed', what.replace(/\/\/[^/\s]*@/g, '//'), next)
    }
  }

  return {
    async push(name, commit) {
      await runThere(pushCommand, [`+${commit}:${prefix}${slug(name)}`])
    },
    async fetch(name): Promise<Revision | undefined> {
      // Each fetch has a ref of its own, which no other fetch can lock or move.
      const fetched = `${prefix}fetched/${randomUUID()}`
      try {
        await runThere([...plainFetch, '--update-shallow'], [`${prefix}${slug(name)}:${fetched}`])
      } catch (error) {
        if (messageOf(error).includes("couldn't find remote ref")) return undefined
        throw error
      }
      const commit = await git(store.context, ['rev-parse', '--verify', fetched])
      await rename(join(store.gitDirectory, fetched), join(store.gitDirectory, `${prefix}fetched`, commit))
      return { commit, tree: await store.treeOf(commit) }
    },
    async remove() {
      const refs = (await runThere(['ls-remote'], [`${prefix}*`]))
        .split(/\s/)
        .filter((word) => word.startsWith(prefix))
      const deletions = refs.map((ref) => `:${ref}`)
      while (deletions.length > 0) await runThere(pushCommand, deletions.splice(0, 500))
    },
  }
}
