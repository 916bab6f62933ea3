// No kind of conflict drops one side in silence.
import { execSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { task } from '../support/project.ts'
import { makeRepository } from '../support/repository.ts'
import { rig, said } from '../support/rig.ts'

const text = Array.from({ length: 20 }, (_, line) => `line ${line}\n`).join('')

test.each([
  [
    'binary',
    "printf 'a\\0' > logo",
    "printf 'b\\0' > logo",
    ['logo.muster-accepted', 'logo.muster-submitted'],
  ],
  ['delete against edit', 'rm notes', 'echo b >> notes', ['notes.muster-submitted']],
  ['edit against delete', 'echo a >> notes', 'rm notes', ['notes.muster-accepted']],
  ['two renames', 'mv notes a', 'mv notes b', ['a.muster-accepted', 'b.muster-submitted']],
  ['rename against delete', 'mv notes a', 'rm notes', ['a.muster-accepted']],
  ['mode', 'echo x > run; chmod +x run', 'echo x > run', ['run.muster-accepted', 'run.muster-submitted']],
  ['two links', 'ln -s a link', 'ln -s b link', ['link.muster-accepted', 'link.muster-submitted']],
  ['file against folder', 'mkdir x; echo a > x/a', 'echo b > x', ['x~TASK_HEAD.muster-submitted']],
])(
  '%s: each version is supplied, a choice is required, and the reviewer sees it',
  async (_, first, second, copies) => {
    const firstMerged = Promise.withResolvers()
    const seen = {}
    const r = await rig(
      async ({ kind, task: id, message, directory, call }) => {
        if (kind !== 'work') return undefined
        const shell = (line) => execSync(line, { cwd: directory, encoding: 'utf8' })
        const submit = () => call('swarm_submit', { summary: 'Done.' })
        if (id === 'after') firstMerged.resolve()
        else if (message.includes('It conflicts')) {
          Object.assign(seen, {
            message,
            copies: shell('ls -d *.muster-*').trim().split('\n'),
            refusal: (await submit()).text,
          })
          shell('rm *.muster-*')
        } else shell(id === 'first' ? first : second)
        if (id === 'second') await firstMerged.promise
        await submit()
        return said()
      },
      { root: makeRepository({ logo: '0\0', notes: text, kept: '' }) },
    )
    const tasks = [task('first'), task('second'), task('after', { needs: ['first'] })].map((each) => ({
      ...each,
      checks: [],
    }))
    expect((await r.rested(await r.launch({ checks: ['test -f kept'], tasks }))).state).toBe('completed')
    expect(seen.copies).toEqual(copies)
    for (const copy of copies) expect(seen.message).toContain(copy)
    expect(seen.refusal).toMatch(/^\[conflict_unresolved\]/)
    const review = r.turns.findLast((turn) => turn.kind === 'review' && turn.task === 'second').message
    expect(review).toMatch(/conflict settled: .*(is dropped|neither)/)
  },
)
