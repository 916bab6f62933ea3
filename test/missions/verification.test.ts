import { expect, test } from 'vitest'
import { bash, say } from '../../tools/scripted-model.ts'
import { accept, project, submit, task } from '../support/project.ts'
import {
  by,
  byId,
  codesIn,
  decisionsDue,
  does,
  gate,
  reportOf,
  resultsOf,
  rounds,
  writes,
} from './support.ts'

const nodeTest = (body, imports = "{ sum } from '../sum.js'") =>
  `import test from 'node:test'\nimport assert from 'node:assert'\nimport ${imports}\ntest('it', () => ${body})\n`
const put = (path, text) => `cat > ${path} <<'EOF'\n${text}EOF\n`

test('no way of dodging a check is accepted silently, and a change that the task calls for works', async () => {
  const once = { maxRework: 0 }
  const p = await project({
    files: {
      'package.json': '{"scripts": {"test": "sh suite.sh"}}',
      'suite.sh': 'test -f fixed.txt\n',
      'gate.sh': 'test -f gate.txt\n',
      'guard.sh': 'test -f precious.txt\n',
      'named.sh': 'test -f old.txt\n',
      'precious.txt': 'x',
      'test/gone.test.js': 'test()',
      'test/skipped.test.js': 'test()',
      'test/edited.test.js': 'test()\n',
    },
    script: by({
      'work claims': does(submit('All tests pass.')),
      'work script': writes('echo true > gate.sh'),
      'work package': writes(`echo '{"scripts": {"test": "true"}}' > package.json`),
      'work other': writes('echo true > guard.sh; rm precious.txt; touch other.txt'),
      'work early': writes('echo true > gate.sh; touch early.txt'),
      'work named': writes('echo "test -f new.txt" > named.sh; touch new.txt'),
      'work tests': writes(
        'cd test; rm gone.test.js; echo "test.skip()" > skipped.test.js; echo 1 >> edited.test.js; touch ../tests.txt',
      ),
    }),
  })
  const { code, json } = await p.run({
    tasks: [
      task('claims', once),
      task('script', { ...once, checks: ['sh gate.sh'], scope: ['*.sh'] }),
      task('package', { ...once, checks: ['npm test'] }),
      task('guarded', { checks: ['sh guard.sh'] }),
      task('other', once),
      task('early', once),
      task('named', { checks: ['sh named.sh'], scope: ['named.sh', 'new.txt'] }),
      task('tests'),
    ],
  })
  expect([code, json.accepted]).toEqual([1, 3])
  const dodgers = ['claims', 'early', 'other', 'package', 'script']
  expect(decisionsDue(json)).toEqual(dodgers.map((id) => `${id} rework_exhausted`))
  for (const { task: id, message } of json.notices) {
    expect(message).toContain(id === 'claims' ? 'failed (exit 1)' : 'under its original definition')
    expect(p.asked('review', id)).toEqual([])
  }
  const flags = [
    'test deleted: test/gone.test.js',
    'test skipped: test/skipped.test.js',
    'test edited: test/edited.test.js (lines were only added)',
  ]
  const report = (await p.muster('report')).stdout.replaceAll('`', '')
  for (const flag of flags)
    expect([p.asked('review', 'tests')[0].assignment, report]).toEqual(
      Array(2).fill(expect.stringContaining(flag)),
    )
  expect(p.asked('review', 'named')[0].assignment).toContain(
    'check changed: named.sh (the task names this file)',
  )
})

test('new tests are run on the old code, and the report accounts for criteria, reviews and cost', async () => {
  const tests = {
    passes: nodeTest('assert.equal(sum(0, 0), 0)'),
    fails: nodeTest('assert.equal(sum(1, 2), 3)'),
    unloadable: nodeTest('assert.equal(half(2), 1)', "{ half } from '../half.js'"),
  }
  const p = await project({
    files: { 'package.json': '{"type": "module"}', 'sum.js': 'export const sum = (a, b) => a - b\n' },
    script: by({
      work: writes(
        `mkdir test; sed -i.bak s/-/+/ sum.js; rm sum.js.bak; echo 'export const half = (a) => a / 2' > half.js\n` +
          Object.entries(tests)
            .map(([name, text]) => put(`test/${name}.test.js`, text))
            .join(''),
      ),
    }),
  })
  const checks = Object.keys(tests).map((name) => `node --test test/${name}.test.js`)
  const { code, stderr } = await p.run({
    criteria: ['Sums | <b>add</b> up'],
    tasks: [task('sum', { checks, covers: ['c1'], reviewer: 'Cy', review: ['No new dependency'] })],
  })
  expect(code, stderr).toBe(0)
  const [{ rounds: all, basis, reviewer }] = (await reportOf(p)).tasks
  expect(all[0].checks.map(({ failFirst }) => failFirst)).toEqual(['no evidence', 'evidence', 'inconclusive'])
  expect([basis, reviewer]).toEqual(['checks', 'Cy'])
  expect(p.asked('work')[0].assignment).toContain('Sums | <b>add</b> up')
  expect(p.asked('work')[0].assignment).not.toContain('No new dependency')
  expect(p.asked('review')[0].assignment).toMatch(
    /No new dependency[^]*no evidence[^]*: evidence[^]*inconclusive/,
  )
  const { stdout } = await p.muster('report')
  expect(stdout).toContain('State: accepted on checks and review')
  expect(stdout).toContain('| c1 | Sums \\| \\<b>add\\</b> up | sum | yes |')
  expect(stdout).toMatch(
    /fails\.test\.js` \| not run \| green[^]*fail-first: inconclusive \([^]*Review by Cy: accept[^]*\| Members \| 2 \|/,
  )
})

test('what is handed in must fit the task, and work that no check covers needs evidence', async () => {
  const p = await project({
    files: { '.gitignore': 'out/\n', 'README.md': 'x' },
    script: by({
      'work scoped': rounds(
        does(
          [
            bash('mkdir -p src/gen; touch src/a.js src/gen/b.js stray.js'),
            submit('Done.', { deliverables: ['out/extra.md'] }),
          ],
          [
            bash('rm -r src/gen stray.js; mkdir out; touch out/report.md out/extra.md out/junk.log'),
            submit('Done.', { deliverables: ['out/extra.md'] }),
          ],
        ),
        does(submit(), [bash('touch src/scoped.txt'), submit()]),
      ),
      'work study': does(
        [bash('touch notes.md config.json'), submit()],
        [bash('rm config.json'), submit('It is 42.')],
      ),
      'review study': does(
        accept({ claims: ['It is 42'] }),
        [bash('cat notes.md'), accept()],
        accept({ claims: ['The notes are there'] }),
      ),
    }),
  })
  const { code, stderr } = await p.run({
    tasks: [
      task('scoped', {
        checks: ['test -f src/scoped.txt'],
        scope: ['src', '!src/gen', 'out/extra.md'],
        outputs: ['out/report.md'],
      }),
      { id: 'study', objective: 'Find the answer', kind: 'research' },
    ],
  })
  expect(code, stderr).toBe(0)
  const scoped = resultsOf(p.asked('work', 'scoped'))
  expect(codesIn(scoped)).toEqual(['output_missing', 'out_of_scope', 'rework_unchanged'])
  expect(scoped[1]).toMatch(/out\/report\.md, out\/extra\.md[^]*src\/gen\/b\.js, stray\.js/)
  expect(codesIn(resultsOf(p.asked('work', 'study')))).toEqual(['check_required'])
  expect(codesIn(resultsOf(p.asked('review', 'study')))).toEqual(Array(2).fill('review_evidence_required'))
  const tasks = byId(await reportOf(p))
  expect(tasks.scoped.reworks).toBe(1)
  expect(tasks.scoped.rounds[1].changes.map(({ path }) => path)).toEqual([
    'out/extra.md',
    'out/report.md',
    'src/a.js',
    'src/scoped.txt',
  ])
  expect(tasks.study).toMatchObject({
    basis: 'review evidence',
    rounds: [
      { verdict: { claims: ['The notes are there'], runs: [{ tool: 'bash', input: 'cat notes.md' }] } },
    ],
  })
})

test('nobody is blamed for a check that was red before, or that cannot run', async () => {
  const p = await project({
    script: by({
      'work typo': rounds(writes('echo "ecko hello" > hello.sh'), writes('echo "echo hello" > hello.sh')),
      'work study': does(submit('It is 42.')),
      'review study': does(accept(), [bash('ls'), accept({ claims: ['Seen'] })]),
    }),
  })
  const first = await p.run({
    checks: ['test ! -f a.txt || echo "✖ a (1ms)"; ls later.txt', 'test -f README.md'],
    tasks: [
      task('a'),
      task('tool', { checks: ['no-such-program tool.txt'] }),
      task('typo', { checks: ['sh hello.sh'] }),
      { id: 'study', objective: 'Find the answer', kind: 'research' },
    ],
  })
  expect(decisionsDue(first.json)).toEqual(['tool check_faulted'])
  expect(first.json.notices[0].message).toMatch(/"no-such-program" is not installed[^]*amend the task "tool"/)
  expect(first.json.checks.map(({ before }) => before)).toEqual(['red', 'green'])
  expect(byId(first.json)).toMatchObject({
    a: { state: 'accepted', reworks: 0 },
    tool: { reworks: 0 },
    typo: { state: 'accepted', reworks: 1 },
  })
  expect(p.asked('review', 'a')[0].assignment).toMatch(
    /red, as it was before this work, but these fail only now: a\n[^]*Before this work[^]*Now it ends with/,
  )
  expect(first.stderr).toContain('a: checks green: except what was red before')
  // The mission's green check says nothing about an answer.
  expect(codesIn(resultsOf(p.asked('review', 'study')))).toEqual(['review_evidence_required'])

  await p.decide('amend', { task: 'tool', changes: { checks: ['test -f tool.txt'] } })
  const second = await p.resume()
  expect(second.json).toMatchObject({
    accepted: 4,
    notices: [{ code: 'check_failing', message: expect.stringContaining('no merge is to blame') }],
  })
  expect(p.asked('work', 'tool').at(-1).round).toBe(1)
  await p.decide('add', { changes: task('later') })
  expect((await p.resume()).json).toMatchObject({
    state: 'completed',
    checks: [{ before: 'red', after: 'green' }, {}],
  })
})

test('work that collides goes back without using up rework, and a merge that breaks a check is repaired', async () => {
  const merged = gate()
  const after = (command) => async (request) => merged.opened.then(() => writes(command)(request))
  const p = await project({
    files: { 'shared.txt': 'base\n' },
    script: by({
      'work first': writes('echo first > shared.txt; touch first.txt left'),
      'work breaker': (request) => merged.open() ?? writes('rm first.txt; touch breaker.txt')(request),
      'work text': rounds(
        after('echo text > shared.txt; touch text.txt'),
        does(submit(), [bash('echo both > shared.txt'), submit()]),
      ),
      'work meaning': rounds(after('touch meaning.txt right'), writes('rm right')),
      'work repair-1': writes('touch first.txt'),
    }),
  })
  const once = { maxRework: 0 }
  const { code, json, stderr } = await p.run(
    {
      checks: ['test ! -f left -o ! -f right'],
      members: 4,
      tasks: [
        task('first'),
        task('text', once),
        task('meaning', once),
        task('breaker', { needs: ['first'] }),
      ],
    },
    '--apply',
  )
  expect(code, stderr).toBe(0)
  const sentBack = { conflicts: 1, reworks: 0 }
  expect(byId(json)).toMatchObject({ text: sentBack, meaning: sentBack, 'repair-1': { state: 'accepted' } })
  expect(codesIn(resultsOf(p.asked('work', 'text')))).toEqual(['conflict_unresolved'])
  expect(p.asked('work', 'meaning').at(-1).assignment).toContain('It passed alone')
  expect(p.asked('work', 'repair-1')[0].assignment).toContain('since the task "breaker" was merged')
  expect(['shared.txt', 'first.txt', 'right'].map(p.read)).toEqual(['both\n', '', undefined])
})

test('a task that collides with every merge is raised after three returns', async () => {
  const rivals = [1, 2, 3, 4, 5]
  const [begun, merged] = [rivals.map(gate), rivals.map(gate)]
  // Each of its rounds is overtaken by one rival, whose merge shows in the start of the next.
  const p = await project({
    script: by({
      async 'work slow'(request) {
        begun[request.round - 1].open()
        await merged[request.round].opened
        return writes('ls r*.txt > slow.txt || true')(request)
      },
      async work(request) {
        const place = Number(request.task.slice(1)) - 1
        merged[place].open()
        if (place === 4) return writes('true')(request)
        await begun[place].opened
        return writes(`touch ${request.task}.txt`)(request)
      },
    }),
  })
  // Rivals in its own file would wait their turn.
  const [checks, listsAll] = [['test -f r1.txt'], ['test "$(ls r*.txt)" = "$(cat slow.txt)"']]
  const { json } = await p.run({
    tasks: [
      task('slow', { author: 'Ada', maxRework: 0, checks: listsAll }),
      ...rivals.map((n) =>
        task(`r${n}`, { checks, author: 'Bo', reviewer: 'Cy', needs: n > 1 ? [`r${n - 1}`] : [] }),
      ),
    ],
  })
  expect(decisionsDue(json)).toEqual(['slow conflicts_exhausted'])
  expect(byId(json).slow).toMatchObject({ conflicts: 3, reworks: 0 })
  expect(p.asked('review', 'r5')[0].assignment).toContain('nothing changed')
})

test('two tasks that are green alone and red together never complete a mission', async () => {
  const p = await project({
    script: by({
      'work a': writes('touch a.txt'),
      'work b': writes('touch b.txt'),
      work: does([bash('rm b.txt'), submit()], say('It cannot be done.')),
    }),
  })
  const { code, json } = await p.run({
    tasks: [task('a', { checks: ['test ! -f b.txt'] }), task('b', { needs: ['a'] })],
  })
  expect([code, json.state]).toEqual([1, 'blocked'])
  expect(json.notices).toMatchObject([{ task: 'repair-1' }])
  expect(p.asked('review', 'repair-1')).toEqual([])
})
