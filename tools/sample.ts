// The project, the plan and the scripted team of the demo.
import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { bash, call, say, type Reply, type Script } from './scripted-model.ts'

const testOf = (name: string, module: string, body: string) =>
  `import assert from 'node:assert/strict'\nimport { test } from 'node:test'\nimport { ${module} } from '../src/${module}.js'\n\ntest('${name}', () => {\n  ${body}\n})\n`

const files = {
  'package.json': '{ "name": "shelf", "type": "module", "scripts": { "test": "node --test" } }\n',
  'src/search.js':
    'export function search(titles, query) {\n  const words = query.split(" ")\n  return words.flatMap((word) => titles.filter((title) => title.includes(word)))\n}\n',
  'test/search.test.js': testOf(
    'finds a title',
    'search',
    "assert.deepEqual(search(['red fox', 'owl'], 'fox'), ['red fox'])",
  ),
}

export const makeSample = (root: string): void => makeRepository(root, files)

export function makeRepository(root: string, contents: Record<string, string>): void {
  for (const [name, content] of Object.entries(contents)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), content)
  }
  const identity = ['-c', 'user.name=Demo', '-c', 'user.email=demo@example.com', '-c', 'commit.gpgsign=false']
  for (const args of [
    ['init', '-q'],
    ['add', '-A'],
    ['commit', '-qm', 'Start', '--no-verify'],
  ])
    execFileSync('git', [...identity, ...args], { cwd: root, stdio: 'pipe' })
}

export const samplePlan = {
  goal: 'Fix duplicate search results, and show the matches in bold',
  criteria: ['No result appears twice', 'Each matching word is shown in bold'],
  checks: ['node --test'],
  tasks: [
    {
      id: 'dedupe',
      objective:
        'Remove duplicates from search() in src/search.js, keeping the order. Add test/dedupe.test.js.',
      covers: ['c1'],
      checks: ['node --test test/dedupe.test.js'],
    },
    {
      id: 'highlight',
      objective:
        'Add highlight(title, query) in src/highlight.js, which wraps each matching word in **. Add test/highlight.test.js.',
      covers: ['c2'],
      checks: ['node --test test/highlight.test.js'],
    },
    {
      id: 'render',
      objective:
        'Add render(titles, query) in src/render.js: the highlighted results, one to a line. Add test/render.test.js.',
      needs: ['dedupe', 'highlight'],
      covers: ['c1', 'c2'],
      checks: ['node --test test/render.test.js'],
    },
  ],
}

const write = (path: string, content: string) => bash(`cat > ${path} <<'END'\n${content}END`)
const highlightWith = (method: string) =>
  write(
    'src/highlight.js',
    `export const highlight = (title, query) =>\n  query.split(" ").reduce((text, word) => text.${method}(word, \`**\${word}**\`), title)\n`,
  )

/** For each task, its rounds: the edits, then the summary. */
const rounds: Record<string, [Reply[], string][]> = {
  dedupe: [
    [
      [
        write('src/search.js', files['src/search.js'].replace(/return (.*)/, 'return [...new Set($1)]')),
        write(
          'test/dedupe.test.js',
          testOf(
            'lists a title once',
            'search',
            "assert.deepEqual(search(['red fox'], 'red fox'), ['red fox'])",
          ),
        ),
      ],
      'search() now returns each title once, in the order of its first match.',
    ],
  ],
  highlight: [
    [
      [
        highlightWith('replace'),
        write(
          'test/highlight.test.js',
          testOf('marks a word', 'highlight', "assert.equal(highlight('red fox', 'fox'), 'red **fox**')"),
        ),
      ],
      'Added highlight(), with a test.',
    ],
    [[highlightWith('replaceAll')], 'highlight() now marks every occurrence of a word.'],
  ],
  render: [
    [
      [
        write(
          'src/render.js',
          'import { highlight } from "./highlight.js"\nimport { search } from "./search.js"\n\nexport const render = (titles, query) =>\n  search(titles, query).map((title) => highlight(title, query)).join("\\n")\n',
        ),
        write(
          'test/render.test.js',
          testOf(
            'renders results',
            'render',
            "assert.equal(render(['red fox', 'owl'], 'red fox'), '**red** **fox**')",
          ),
        ),
      ],
      'Added render(), which joins the highlighted results.',
    ],
  ],
}

/** Plays the primary, the authors and the reviewers. Each reply takes `delayMs`. */
export const sampleScript =
  (delayMs = 0): Script =>
  ({ role, task, round, step, assignment, lastMessage }) => {
    const timed = (reply: Reply): Reply => ({ ...reply, delayMs })
    if (role === 'work') {
      const [edits, summary] = rounds[task]![Math.min(round, rounds[task]!.length) - 1]!
      return timed(edits[step] ?? call('swarm_submit', { summary }))
    }
    if (role === 'review') {
      const verdict = /^\+.*text\.replace\(/m.test(assignment)
        ? { verdict: 'reject', reason: 'Only the first occurrence of a word is marked. Use replaceAll.' }
        : { verdict: 'accept', reason: 'It does what the task asks, and its test shows it.' }
      return timed(call('swarm_verify', verdict))
    }
    if (lastMessage.includes('swarm_launch')) return timed(call('swarm_launch', samplePlan))
    return say('Search lists each result once and shows the matches in bold. Apply the result to use it.')
  }
