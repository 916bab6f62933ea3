// A mission as a conversation, in the real web app. Each test goes on where the last one ended.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { bash, call } from '../../tools/scripted-model.ts'
import { steps, submit, task } from '../support/project.ts'
import { commit, git } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { button, expectAccessible, expectText, type, webApp } from './app.ts'

const gate = join(scratch(), 'gate')
const check = `echo "step $((1 + 1))"; until [ -f ${gate} ]; do sleep 0.1; done; test -f word`
const work = {
  a: 'echo one > word',
  'revision-1': 'echo two > word',
  'revision-2': 'echo more > more',
  'sync-1': 'echo both > word',
}

const app = await webApp(
  (request) => {
    const { role, task: id, lastMessage } = request
    if (role === 'work') return steps(request, bash(work[id]), submit(`Does ${id}`))
    if (role !== 'primary') return undefined
    if (lastMessage.includes('Add one more'))
      return call('swarm_control', { action: 'revise', reason: 'Add one more' })
    if (lastMessage === 'Start it') return call('swarm_control', { action: 'launch' })
    const goal = /Write (the word|another)/.exec(lastMessage)?.[0]
    return goal && lastMessage.includes('swarm_launch')
      ? call('swarm_launch', { goal, tasks: [task('a', { checks: [check] })] })
      : undefined
  },
  { word: 'zero\n' },
)
const { page, dock, tab, root, model } = app
const assignment = (role, id) =>
  model.requests.findLast((request) => request.role === role && request.task === id)?.assignment
const shown = async () => (await app.host.ask('overview', { directory: root })).value
const results = () => expect.poll(async () => (await shown()).shown.mission.results)

test('a draft waits to be read, and outlives the next goal', async () => {
  await type(page, '/agent-swarm --draft Write another')
  await expect.poll(async () => (await shown()).missions).toHaveLength(1)
  await type(page, '/agent-swarm --draft Write the word')
  await expect
    .poll(async () => (await shown()).missions.map(({ state }) => state))
    .toEqual(['draft', 'draft'])

  await expectText(dock).toMatch(
    /Write the word.*waits for you.*a\s+Write a.txt.*Team of 3, on \S+deepseek.*Tokens/s,
  )
  await app.host.prompt(app.conversation, 'Start it')
  await expect.poll(() => model.requests.at(-1).lastResult).toContain('launch this plan themselves')
  await button(dock, 'Launch').click()
})

test('the user watches a check and the diff so far, and adds a requirement', async () => {
  await button(dock, 'Add a requirement').click()
  await dock.getByLabel('What else must hold?').fill('Keep it short')
  await button(dock, 'Tell the team').click()
  await button(dock, 'Details').click()
  await expectText(tab.getByLabel('Tool calls and check output')).toMatch(/Ada: bash.*step 2/s)
  await expectText(tab.getByRole('group', { name: 'The change so far' })).toMatch(/word.*-zero.*\+one/s)
  await expectAccessible(page)
  writeFileSync(gate, '')
  await results().toBe(1)
  expect(assignment('review', 'a')).toContain('Keep it short')
})

test('comments on lines are kept for a reload, and go as one revision', async () => {
  await button(tab, 'Changes').click()
  await button(tab, 'Comment on line 1').click()
  await page.keyboard.type('Say two')
  await tab.getByLabel('What should change?').fill('Nearly there')
  await expectAccessible(page)
  expect(await page.evaluate(() => sessionStorage.getItem('dsh-muster'))).toContain('Say two')
  await button(tab, 'Send to the team').click()
  await results().toBe(2)
  expect(assignment('work', 'revision-1')).toContain('Nearly there\n\nword, line 1: Say two\n> one')
  await tab.getByLabel('Only what changed since the result before').check()
  await expectText(tab.getByRole('group', { name: 'Diff of word' })).toMatch(/-one.*\+two/s)
})

test('the user tries it, catches up with a commit that conflicts, and takes a branch', async () => {
  await button(tab, 'Try').click()
  await tab.getByLabel('Command to run on a copy of the result').fill('sed s/^/says:/ word')
  await button(tab, 'Run').click()
  await expectText(tab).toContain('says:two')
  await button(tab, 'Back').click()
  commit(root, { word: 'mine\n' })
  await button(tab, 'Catch up').click()
  await results().toBe(3)
  await button(tab, 'Apply to a branch').click()
  await tab.getByLabel('Branch name').fill('result')
  await button(tab, 'Create the branch').click()
  await expectText(tab).toContain('Saved on the branch result')
  git(root, 'merge', '--ff-only', 'result')
  expect(readFileSync(join(root, 'word'), 'utf8')).toBe('both\n')
})

test('a change that is asked for in the conversation is a revision, and /agent-swarm applies it', async () => {
  await app.host.prompt(app.conversation, 'Add one more')
  await results().toBe(4)
  await type(page, '/agent-swarm apply')
  await expect.poll(() => git(root, 'status', '--short')).toBe('?? more')
  const answer = async (words) => (await app.host.command(app.conversation, `/agent-swarm ${words}`)).text
  expect(await answer('try -- cat more')).toMatch(/exit code 0.*more/s)
  expect(await answer('apply --branch "my-branch" --no-check')).toContain('Created the branch my-branch')
  expect(await answer('apply --tsak a')).toContain('[usage]')
  expect(await answer('steer More')).toMatch(/complete.*revise/)
  expect(app.errors).toEqual([])
})
