import { expect, test } from 'vitest'
import { limits } from '../../schemas/limits.ts'
import { project, task } from '../support/project.ts'

test('input past a limit is refused by name, before a host starts', async () => {
  const p = await project({ env: { MUSTER_DSH: '/no/such/dsh' } })
  const many = (count, make) => Array.from({ length: count }, (_, index) => make(index))
  const laughs = many(40, (at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`)
  for (const [outcome, cause] of [
    [p.muster('run', '--plan', '/dev/zero'), `larger than ${limits.documentBytes} bytes`],
    [p.run({ tasks: many(limits.tasks + 1, (at) => task(`t${at}`)) }), `at most ${limits.tasks} entries`],
    [p.run({ tasks: [task('a', { objective: 'x'.repeat(limits.textChars + 1) })] }), 'objective must have'],
    [p.run(['a0: &a0 [x]', ...laughs].join('\n')), 'alias'],
  ])
    expect(await outcome).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) })
})
