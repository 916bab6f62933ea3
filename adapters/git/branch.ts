// The user's branches. Muster creates one, or moves it forward, and never rewrites it.
import type { Revision } from '../../actors/ports/repository.ts'
import { messageOf, refusal, type Fault } from '../../support/refusal.ts'
import { git, plainFetch, records, run, shown, withEnv, type GitContext } from './git.ts'
import { mirror, openProject } from './project.ts'
import type { GitStore } from './store.ts'

export async function branchTip(store: GitStore, root: string, name: string): Promise<Revision | undefined> {
  const project = await openProject(root)
  const ref = `refs/heads/${name}`
  const isValid =
    !/^-|^HEAD$|\0/.test(name) &&
    (await run(project.context, ['check-ref-format', ref], { accept: [1] })).exitCode === 0
  if (!isValid)
    throw refusal('branch_invalid', `${JSON.stringify(name)} is not a valid branch name.`, 'Choose another.')
  const commit = await git(project.context, ['rev-parse', '--quiet', '--verify', ref], { accept: [1] })
  if (!commit) return undefined
  await mirror(store, project)
  return { commit, tree: await store.treeOf(commit) }
}

/** The working tree that has the branch checked out. */
async function checkoutOf(context: GitContext, ref: string): Promise<string | undefined> {
  const fields = (await records(context, ['worktree', 'list', '--porcelain', '-z'])).map(shown)
  const at = fields.indexOf(`branch ${ref}`)
  return fields
    .findLast((field, place) => place < at && field.startsWith('worktree '))
    ?.slice('worktree '.length)
}

export async function setBranch(store: GitStore, root: string, name: string, commit: string, was = '') {
  const { context, settings, head } = await openProject(root)
  const ref = `refs/heads/${name}`
  const checkout = await checkoutOf(context, ref)
  if (checkout && !was) throw refusal('branch_exists', `The branch ${name} exists.`, 'Choose another name.')
  await git(withEnv(context, { GIT_ALLOW_PROTOCOL: 'file' }), [
    ...plainFetch,
    '--quiet',
    // The search for deltas takes most of the time, and the user's next `git gc` does it anyway.
    '--upload-pack=git -c pack.window=0 upload-pack',
    store.gitDirectory,
    commit,
  ])
  const forward = [
    'merge',
    '--ff-only',
    '--no-autostash',
    '--no-overwrite-ignore',
    '--no-verify-signatures',
    commit,
  ]
  await (
    checkout
      ? git({ cwd: checkout }, forward)
      : git(context, ['update-ref', '-m', 'muster apply', ref, commit, was])
  ).catch((error: unknown) => {
    const what = `The branch ${name} could not be moved, and is as it was (${messageOf(error)}).`
    throw refusal('branch_conflict', what, 'Remove that cause and try again, or choose another name.', error)
  })
  const warnings: Fault[] = []
  if (/^(true|yes|on|1)$/i.test(settings.get('commit.gpgsign') ?? '')) {
    const next = 'Sign them with `git rebase --force-rebase --gpg-sign` on the branch.'
    warnings.push({ code: 'commits_unsigned', what: 'The commits are not signed.', next })
  }
  const holdsHead =
    !head ||
    (await run(context, ['merge-base', '--is-ancestor', head, commit], { accept: [1] })).exitCode === 0
  return { warnings, checkout, holdsHead }
}
