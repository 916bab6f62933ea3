// Runs `apply` or `undo`, and dies by SIGKILL just before its nth change to the disk.
import files from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { gitRepositories } from '../../adapters/git/index.ts'

const [home, root, action, base, result, fatal] = process.argv.slice(2) as [string, ...string[]]
let changes = 0
for (const [module, names] of [
  [files.promises, ['link', 'rename', 'rm']],
  [files, ['fchmodSync', 'renameSync', 'rmdirSync', 'symlinkSync', 'unlinkSync', 'writeSync']],
] as unknown as [Record<string, Function>, string[]][]) {
  for (const name of names) {
    const real = module[name]!
    module[name] = (...args: unknown[]) => {
      if (++changes === Number(fatal)) process.kill(process.pid, 'SIGKILL')
      return real(...args)
    }
  }
}
syncBuiltinESMExports()

const repository = gitRepositories(home).repository(root!, 'm1')
await (action === 'apply' ? repository.apply(base!, result!) : repository.undo())
console.log(changes)
