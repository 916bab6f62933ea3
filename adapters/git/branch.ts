import type { ProjectSnapshot } from '../../actors/ports/repository.ts'
import { refusal, type Fault } from '../../support/refusal.ts'
import { git, plainFetch, run, withEnv } from './git.ts'
import { openProject } from './project.ts'
import type { GitStore } from './store.ts'

/** The branch holds the very commits that were verified, so uncommitted edits come first, as one more. */
export async function branch(
  store: GitStore,
  root: string,
  name: string,
  base: ProjectSnapshot,
  result: string,
): Promise<{ commits: number; warnings: Fault[] }> {
  const { context, settings } = await openProject(root)
  const ref = `refs/heads/${name}`
  const isValid =
    !/^-|^HEAD$|\0/.test(name) &&
    (await run(context, ['check-ref-format', ref], { accept: [1] })).exitCode === 0
  if (!isValid)
    throw refusal('branch_invalid', `${JSON.stringify(name)} is not a valid branch name.`, 'Choose another.')
  const [existing, current] = await Promise.all([
    git(context, ['rev-parse', '--quiet', '--verify', ref], { accept: [1] }),
    git(context, ['symbolic-ref', '--quiet', 'HEAD'], { accept: [1] }),
  ])
  if (existing !== result) {
    if (existing || current === ref)
      throw refusal('branch_exists', `The branch ${name} exists.`, 'Choose another name.')
    await git(withEnv(context, { GIT_ALLOW_PROTOCOL: 'file' }), [
      ...plainFetch,
      '--quiet',
      // The search for deltas takes most of the time, and the user's next `git gc` does it anyway.
      '--upload-pack=git -c pack.window=0 upload-pack',
      store.gitDirectory,
      result,
    ])
    await git(context, ['update-ref', '-m', 'muster apply', ref, result, ''])
  }
  const warnings = []
  if (base.dirty) {
    warnings.push({
      code: 'snapshot_dirty',
      what: 'The mission started from uncommitted edits, which the branch holds as an extra first commit.',
      next: 'Look at that commit before you push.',
    })
  }
  if (/^(true|yes|on|1)$/i.test(settings.get('commit.gpgsign') ?? '')) {
    const next = 'Sign them with `git rebase --force-rebase --gpg-sign` on the branch.'
    warnings.push({ code: 'commits_unsigned', what: 'The commits are not signed.', next })
  }
  return {
    commits: Number(await git(store.context, ['rev-list', '--count', `${base.commit}..${result}`])),
    warnings,
  }
}
