// Runs `apply` or `undo`, and dies by SIGKILL just before its nth change to the disk.
import files from 'node:fs/promises'
import { syncBuiltinESMExports } from 'node:module'
import { gitRepositories } from '../../adapters/git/index.ts'

const [home, root, action, base, result, fatal] = process.argv.slice(2) as [string, ...string[]]
let changes = 0
for (const name of ['copyFile', 'rename', 'rm', 'rmdir', 'symlink'] as const) {
  const real = files[name] as (...args: unknown[]) => Promise<void>
  files[name] = (...args: unknown[]) => {
    if (++changes === Number(fatal)) process.kill(process.pid, 'SIGKILL')
    return real(...args)
  }
}
syncBuiltinESMExports()

const repository = gitRepositories(home).repository(root!, 'm1')
await (action === 'apply' ? repository.apply(base!, result!) : repository.undo())
console.log(changes)
