import { homedir } from 'node:os'
import { expect, test } from 'vitest'
import { deniedPaths } from '../../adapters/dsh/shell/denials.ts'
import { scratch } from '../support/scratch.ts'

const [own, outside] = [scratch(), scratch()]

test.each([
  [`PermissionError: [Errno 13] Permission denied: '${outside}/new/file'`, [outside]],
  [
    `error: failed to create \`${outside}/x\`\n\nCaused by:\n  Read-only file system (os error 30)`,
    [outside],
  ],
  [
    `mkdir: cannot create directory '${homedir()}/.no-such-tool/a': Permission denied`,
    [`${homedir()}/.no-such-tool`],
  ],
  [
    `  File "${outside}/subprocess.py", line 9\n    raise\nPermissionError: Permission denied: './run.sh'`,
    [],
  ],
  ['/bin/sh: 1: ./run.sh: Permission denied', []],
  [`EACCES: permission denied, open '${own}/locked'`, []],
  [`WARNING: ${outside} is not writable: permission denied`, []],
])('%j shows that the sandbox closed %j', (output, folders) => {
  expect(deniedPaths(output, own, [own])).toEqual(folders)
})
