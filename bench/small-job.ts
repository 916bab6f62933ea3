// A one-line fix, by one stock DSH agent and by a mission in each of its forms. The model is scripted.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { counted, figure } from '../support/text.ts'
import { root } from '../tools/dev/checkout.ts'
import { bash, call, say, type Exchange, type Script } from '../tools/scripted-model.ts'
import { atMost, type Row } from './measure.ts'
import { withProject, type Project } from './project.ts'

const goal = 'search() returns a title twice when two words of the query match it. Fix that.'
const file = 'src/search.js'
const wrong = 'words.flatMap((word) => titles.filter((title) => title.includes(word)))'
const right = `[...new Set(${wrong})]`
const summary = `search() in ${file} now returns each title once, in the order of its first match. The tests pass.`

const find = call('grep', { pattern: 'search' })
const read = (path: string) => call('read', { file_path: path })
const fix = [
  read(file),
  call('edit', { file_path: file, old_string: wrong, new_string: right }),
  bash('npm test'),
]

const plan = {
  goal,
  criteria: ['No title is returned twice'],
  checks: ['npm test'],
  tasks: [
    {
      id: 'dedupe',
      objective: `In ${file}, search() concatenates the matches of each word. Return each title once, in the order of its first match.`,
      covers: ['c1'],
    },
  ],
}

/** Everyone searches for the file unless they were told its path, and reads it before they act. */
const script: Script = ({ role, step, assignment }) => {
  if (role === 'review')
    return call('swarm_verify', { verdict: 'accept', reason: 'The set drops repeats and keeps the order.' })
  if (role === 'work')
    return [...(assignment.includes(file) ? [] : [find]), ...fix, call('swarm_submit', { summary })][step]!
  if (role === 'other') return [find, ...fix, say(summary)][step]!
  return [find, [read(file), read('package.json')], call('swarm_launch', plan)][step]!
}

const tokensOf = (requests: readonly Exchange[]): number =>
  requests.reduce((sum, { usage }) => sum + usage!.input + usage!.output, 0)

/** The requests of a job that leaves the file fixed. */
const requestsOf = (hasProjectFile: boolean, job: (project: Project) => Promise<unknown>) =>
  withProject({ script }, async (project) => {
    if (hasProjectFile) writeFileSync(join(project.cwd, 'muster.yaml'), 'checks: [npm test]\n')
    await job(project)
    if (!readFileSync(join(project.cwd, file), 'utf8').includes(right)) throw new Error('Nothing was fixed.')
    return project.requests
  })

const inConversation =
  (line: string) =>
  async ({ directory, dsh, muster }: Project) => {
    const patch = join(directory, 'patch.yml')
    const name = pathToFileURL(join(root, 'dist/plugin.js')).href
    writeFileSync(patch, JSON.stringify([{ insert: [{ id: 'muster', name }] }]))
    await dsh('--profile', 'headless', '--patch', patch, line)
    await muster('apply')
  }

const parts = { primary: 'planner', work: 'author', review: 'reviewer', other: 'agent' }

const account = (requests: readonly Exchange[]): string =>
  [...Map.groupBy(requests, ({ role }) => role)]
    .map(([role, own]) => `${parts[role]} ${figure(tokensOf(own))} in ${counted(own.length, 'request')}`)
    .join(', ')

/** The counts repeat from run to run, so each is taken once. */
export async function smallJobRows(): Promise<Row[]> {
  const stock = await requestsOf(false, ({ dsh }) => dsh('--profile', 'headless', goal))
  const row = (name: string, requests: readonly Exchange[]) =>
    atMost(
      name,
      tokensOf(requests) / tokensOf(stock),
      1,
      'times the tokens of one stock DSH agent',
      `Input, cached and output, at four bytes a token and without the request for a title: ${account(requests)}; against ${account(stock)}`,
    )
  return [
    row(
      'A one-line fix from a goal, review included',
      await requestsOf(false, ({ muster }) => muster('run', goal, '--apply')),
    ),
    row(
      'The same with --direct',
      await requestsOf(true, ({ muster }) => muster('run', '--direct', goal, '--apply')),
    ),
    row(
      "The same with /agent-swarm, planned in the user's conversation",
      await requestsOf(false, inConversation(`/agent-swarm ${goal}`)),
    ),
    row(
      'The same with /agent-swarm --direct',
      await requestsOf(true, inConversation(`/agent-swarm --direct ${goal}`)),
    ),
  ]
}
