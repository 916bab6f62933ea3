import { expect, test } from 'vitest'
import { gitRepositories } from '../../adapters/git/index.ts'
import { git, makeRepository, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { contents, setupThat, shell, start } from './support.ts'

test('work travels to a worker and back through a remote, which is left as it was', async () => {
  const root = makeRepository({
    'a.txt': 'a\n',
    '.gitignore': '.env\nnode_modules\n',
    '.worktreeinclude': '.env\n',
  })
  writeFiles(root, { '.env': 'KEY=dummy', 'a.txt': 'edited\n' })
  const hub = scratch()
  git(hub, 'init', '-q', '--bare')
  git(root, 'remote', 'add', 'hub', 'short:')
  git(root, 'config', `url.${hub}.insteadOf`, 'short:')
  git(root, 'push', '-q', 'hub', 'main', 'main:refs/muster/m10/other')
  const [refs, before] = [git(hub, 'for-each-ref'), contents(root, { withGit: true })]
  const { repository, base } = await start(root)
  await repository.remote('hub').push('start', base.commit)
  expect(git(hub, 'rev-parse', 'refs/muster/m1/start')).toBe(base.commit)

  const worker = gitRepositories(scratch()).workerRepository('m1')
  const arrived = await Promise.all(
    ['start', 'start', 'absent'].map((name) => worker.remote(hub).fetch(name)),
  )
  expect(arrived.map((revision) => revision?.tree)).toEqual([base.tree, base.tree, undefined])
  const member = worker.workspace('member')
  await member.checkout(base.commit, {
    setup: setupThat(() => writeFiles(member.path, { 'node_modules/x': 'x' })),
  })
  expect(shell(member, 'cat a.txt node_modules/x; cat .env || true')).toBe('edited\nx')
  for (const content of ['first\n', 'second\n']) {
    writeFiles(member.path, { 'a.txt': content })
    const { commit, tree } = await member.capture({ parent: base.commit, message: 'Work', files: [] })
    await worker.remote(hub).push('Task 1/attempt', commit)
    expect(await repository.remote('hub').fetch('Task 1/attempt')).toEqual({ commit, tree })
    expect(await repository.read(commit, 'a.txt')).toBe(content)
  }

  await repository.remote('hub').remove()
  expect(await worker.remote(hub).fetch('start')).toBeUndefined()
  await repository.remote('hub').remove()
  expect([git(hub, 'for-each-ref'), contents(root, { withGit: true })]).toEqual([refs, before])
  for (const bad of [`${hub}/absent`, '--all']) {
    await expect(repository.remote(bad).fetch('start')).rejects.toMatchObject({ code: 'remote_failed' })
  }
  await expect(repository.remote('hub', AbortSignal.abort()).push('late', base.commit)).rejects.toThrow(
    'aborted',
  )
})
