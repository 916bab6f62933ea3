// What members are given, and what is made of their mistakes.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { bash, call, fail, say } from '../../tools/scripted-model.ts'
import { isRunning, longSleep } from '../dsh/rig/rig.ts'
import { defaultModel } from '../support/host.ts'
import { accept, project, reject, submit, task } from '../support/project.ts'
import { by, codesIn, does, resultsOf, rounds, writes } from './support.ts'

function put(root, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), content)
  }
}

test('arguments are taken as meant, and broken ones get one line', async () => {
  const p = await project({
    files: { 'README.md': 'one\ntwo\nthree\n' },
    script: by({
      work: does(
        call('read', { filePath: 'README.md', offset: '2', limit: '1' }),
        call('write', '{"file_path": "a.txt", "content": "x"'),
        call('swarm_submit', '{"summary": "Done."'),
        [call('edit', { file_path: 'README.md', old_string: 'four', new_string: '4' }), submit()],
        [call('write', '{"file_path": "a.txt", "content": "x\n"}'), submit()],
        [bash('touch a.txt'), submit('Done.', { deliverables: '[]' })],
      ),
      review: does(
        [bash('false'), accept()],
        call('swarm_verify', { arguments: { verdict: 'Accept', reason: 'Right.' } }),
      ),
    }),
  })
  const { json, stderr } = await p.run({ tasks: [task('a')] })
  expect([json.state, json.tasks[0].reworks], stderr).toEqual(['completed', 0])
  const results = resultsOf(p.asked('work'))
  expect(results[0]).toMatch(/^(?![^]*(one|three))[^]*two/)
  expect(results[2]).toMatch(
    /^(Error: )?\[invalid_json\] The arguments are not valid JSON: .* at character 19, after: \{"summary": "Done."\. Correct that, and make the call again\.$/,
  )
  expect(codesIn(results)).toEqual([
    'invalid_json',
    'invalid_json',
    'earlier_call_failed',
    'invalid_json',
    'earlier_call_failed',
  ])
  expect(codesIn(resultsOf(p.asked('review')))).toEqual(['earlier_call_failed'])
  const sent = p
    .asked('work')
    .at(-1)
    .messages.flatMap(({ calls = [] }) => calls)
  for (const { arguments: text } of sent) expect(JSON.parse(text)).toBeTypeOf('object')
})

test('authors and reviewers have ignored instructions, skills, images and the allowed MCP tools', async () => {
  const pixel =
    'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=='
  const looks = [
    call('skill', { name: 'house-style' }),
    call('read_image', { file_path: 'mock.png' }),
    call('mcp__tickets__get_ticket', { id: '7' }),
  ]
  const p = await project({
    files: { '.gitignore': '.dsh/\n', 'mock.png': Buffer.from(pixel, 'base64') },
    config: { memberTools: ['mcp__tickets__get_*', 'mcp__absent__*'] },
    script: by({ work: does(looks, [bash('touch a.txt'), submit()]), review: does(looks, accept()) }),
  })
  put(p.root, {
    '.git/info/exclude': 'AGENTS.local.md\n',
    'AGENTS.local.md': 'Indent with three spaces.',
    '.dsh/skills/house-style/SKILL.md':
      '---\nname: house-style\ndescription: Our style\n---\nPrefer short names.',
  })
  const server = {
    serverName: 'tickets',
    transport: 'stdio',
    command: process.execPath,
    args: [join(import.meta.dirname, '../dsh/rig/mcp-server.js')],
  }
  const models = [{ id: defaultModel, inputModalities: ['text', 'image'] }]
  const rows = [{ insert: [{ id: 'tickets', name: '@deepseek-ai/dsh-mcp-client', config: server }] }]
  put(p.env.DSH_HOME, {
    'cordis.patch.yml': JSON.stringify(rows),
    'settings.yaml': JSON.stringify({ 'llm-deepseek': { models } }),
  })

  const { json, stderr } = await p.run({ tasks: [task('a')] })
  expect(json.state, stderr).toBe('completed')
  for (const role of ['work', 'review']) {
    const { raw, tools, toolSpecs, system } = p.asked(role).at(-1)
    for (const text of ['Indent with three spaces.', 'Prefer short names.', '[image]', 'Ticket 7'])
      expect(raw).toContain(text)
    expect(tools.filter((name) => name.startsWith('mcp'))).toEqual(['mcp__tickets__get_ticket'])
    expect(Buffer.byteLength(JSON.stringify([toolSpecs, system]))).toBeLessThan(15_000)
  }
  expect(json.notices).toMatchObject([
    { code: 'tool_missing', message: expect.stringContaining('mcp__absent__*') },
  ])
  expect((await p.muster('diff')).stdout.match(/^diff .*/gm)).toEqual(['diff --git a/a.txt b/a.txt'])
})

test('long output of a command or a check keeps both ends, and the member can search the whole', async () => {
  const noisy = 'echo "the real error"; seq -f "line %g" 9000'
  const search = (text) => bash(`grep -x "line 4500" ${/whole output is in ([^\s\]]+)/.exec(text)[1]}`)
  const p = await project({
    script: by({
      work: rounds(
        ({ step, lastResult }) =>
          [() => bash(noisy), () => search(lastResult), () => [bash('touch b'), submit()]][step](),
        ({ step, assignment }) => (step === 0 ? search(assignment) : [bash('touch a.txt'), submit()]),
      ),
    }),
  })
  const { json, stderr } = await p.run({
    tasks: [task('a', { checks: [`test -f a.txt || { ${noisy}; exit 1; }`] })],
  })
  expect(json.state, stderr).toBe('completed')
  const [shown, found, , , foundInCheck] = resultsOf(p.asked('work'))
  for (const text of [shown, p.asked('work').at(-1).assignment])
    expect(text).toMatch(/^the real error\nline 1\n(?![^]*line 4500\n)[^]*line 9000\n/m)
  expect([found, foundInCheck]).toEqual(['line 4500', 'line 4500'])
})

test('a server goes on from one command to the next, can be restarted, and ends with the assignment', async () => {
  const leftover = longSleep()
  const serve = (text) =>
    `node -e 'http.createServer((_, reply) => reply.end("${text}")).listen(process.env.PORT, "127.0.0.1")' & echo $! > $TMPDIR/pid`
  const get = `node -e 'const get = () => fetch("http://127.0.0.1:" + process.env.PORT).then((reply) => reply.text(), get); get().then(console.log)'`
  let duringReview
  const p = await project({
    script: by({
      work: does(
        bash(serve('first')),
        call('bash', { command: leftover, run_in_background: true }),
        call('bash', { command: `echo begun; timeout 600 ${leftover}; true`, timeoutMs: 1500 }),
        say('The server runs.'),
        bash(get),
        bash(
          'kill $(cat $TMPDIR/pid); while kill -0 $(cat $TMPDIR/pid) && ! grep -qs zombie /proc/$(cat $TMPDIR/pid)/status; do sleep 0.1; done 2>&-',
        ),
        bash(`${serve('second')}; ${get}`),
        bash(`ps -eo args= | grep -c '^${leftover}'`),
        [bash('touch a.txt'), submit()],
      ),
      async review() {
        duringReview = await isRunning(leftover)
      },
    }),
  })
  const { json, stderr } = await p.run({ tasks: [task('a')] })
  expect(json.state, stderr).toBe('completed')
  expect(resultsOf(p.asked('work')).slice(2)).toEqual([
    expect.stringMatching(/^(begun|\(no output\))\n\[timed out after 1500 ms\]$/),
    'first',
    '(no output)',
    'second',
    '1',
  ])
  expect(duringReview).toBe(false)
})

test('a rework tells the rounds left and only what is new, and a compaction does not lose the task', async () => {
  const objective = 'Write a.txt, and take great care over every letter of it'
  const overflows = [fail(400, "This model's maximum context length is 1000 tokens")]
  const p = await project({
    script: by({
      work: (request) => {
        const { assignment, step } = request
        if (!assignment.includes('came back')) return writes('seq 300 > long.txt; echo 1 > a.txt')(request)
        if (assignment.includes('1 more round is left')) return writes('echo 2 > a.txt')(request)
        if (overflows.length > 0) return step < 3 ? bash(`seq ${1500 + step}`) : overflows.pop()
        return [bash('echo 3 > a.txt'), submit()]
      },
      review: ({ assignment }) => (assignment.includes('+3\n```') ? accept() : reject('Count higher.')),
    }),
  })
  const { json, stderr } = await p.run({ tasks: [task('a', { objective })] })
  expect([json.state, json.tasks[0].reworks], stderr).toEqual(['completed', 2])
  const work = p.asked('work')
  expect(p.asked('other')).toEqual([])
  expect(work[1].assignment).toMatch(/^Assignment: work a\n[^]*Count higher\.[^]*1 more round is left/)
  expect(work.at(-1).raw).toContain('Earlier steps were left out.')
  expect(work.at(-1).assignment).toContain('This is your last round')
  for (const { raw } of [...work, ...p.asked('review')]) expect(raw.split(objective)).toHaveLength(2)
  const [first, second] = p.asked('review').map(({ assignment }) => assignment)
  expect(first).toMatch(/callers of what changed[^]*long\.txt/)
  expect(second).toMatch(/since your last review:\n```diff\n(?![^]*long\.txt)[^]*-1\n\+2/)
})
