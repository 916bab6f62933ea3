// ./dev live: a few small jobs for your own model. It spends tokens, so nothing else runs it.
import { execFile } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs, promisify } from 'node:util'
import type { MissionView } from '../actors/view/mission.ts'
import { usageLine } from '../actors/view/text.ts'
import { cacheDirectory } from '../adapters/dsh/launcher/pinned.ts'
import { scratchDirectory } from '../support/scratch.ts'
import { root } from './dev/checkout.ts'
import { makeSample } from './sample.ts'

/** `proof` runs on the applied result, and no agent sees it. With `checks`, the job needs no planner. */
const jobs = [
  {
    name: 'given plan',
    goal: 'Create the file VERSION. It must hold one line: 1.0.0',
    checks: ['grep -qx 1.0.0 VERSION'],
    proof: `assert.equal(fs.readFileSync('VERSION', 'utf8').trim(), '1.0.0')`,
  },
  {
    name: 'bug fix',
    goal: 'search() lists a title twice when two words match it. Fix that, keep the order, and add a regression test.',
    proof: `const { search } = await import('./src/search.js')
      assert.deepEqual(search(['owl', 'red fox'], 'red fox owl'), ['red fox', 'owl'])`,
  },
  {
    name: 'feature',
    goal: 'Add src/count.js exporting count(titles, query), the number of distinct titles that search() finds, and src/slug.js exporting slug(title): lower case, with each run of spaces as one hyphen. Test both.',
    proof: `assert.equal((await import('./src/count.js')).count(['red fox', 'owl'], 'red fox'), 1)
      assert.equal((await import('./src/slug.js')).slug('Red  Fox'), 'red-fox')`,
  },
  {
    name: 'report',
    goal: 'Find out what search() returns for an empty query, and why. Write the answer to REPORT.md and change no code.',
    proof: `assert.match(fs.readFileSync('REPORT.md', 'utf8'), /\\b(all|every)\\b/i)`,
  },
]

const { values } = parseArgs({ options: { yes: { type: 'boolean' } } })
if (!values.yes) {
  console.error(
    `This runs ${jobs.length} small missions on the model that DSH is set up with, and spends its tokens.`,
  )
  console.error('To go ahead: ./dev live --yes')
  process.exit(2)
}

const directory = await scratchDirectory(cacheDirectory(), 'live')
const env = { ...process.env, MUSTER_HOME: join(directory, 'muster') }

for (const [place, { name, goal, checks, proof }] of jobs.entries()) {
  const cwd = join(directory, `job-${place + 1}`)
  makeSample(cwd)
  const node = (...args: string[]) => promisify(execFile)(process.execPath, args, { cwd, env })
  const plan = `${cwd}.json`
  if (checks) writeFileSync(plan, JSON.stringify({ goal, tasks: [{ id: 'task', objective: goal, checks }] }))
  const startedAt = Date.now()
  const running = node(
    join(root, 'dist/muster.js'),
    'run',
    ...(checks ? ['--plan', plan] : [goal]),
    '--apply',
    '--json',
  )
  running.child.stderr?.pipe(process.stderr)
  const { stdout } = await running.catch((failure: { stdout: string }) => failure)
  const seconds = ((Date.now() - startedAt) / 1000).toFixed(0)
  const { state = 'not launched', usage, primaryUsage } = JSON.parse(stdout || '{}') as Partial<MissionView>
  const proved =
    state === 'completed' && (await node('--input-type=module', '-e', proof).then(Boolean, () => false))
  const outcome = proved ? 'success' : state === 'completed' ? 'completed, but wrong' : state
  const cost =
    usage && primaryUsage
      ? `members: ${usageLine(usage)}; planner: ${usageLine(primaryUsage)}`
      : 'tokens unknown'
  console.log(`${name}: ${outcome}, ${seconds} s, ${cost}`)
  if (!proved) process.exitCode = 1
}
console.log(`The projects are in ${directory}`)
