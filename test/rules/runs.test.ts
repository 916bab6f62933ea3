import { expect, test } from 'vitest'
import { entryOf } from '../../actors/runtime/state.ts'
import { rig, said } from '../support/rig.ts'

const ask = { specialist: 'quick', prompt: 'Count the fish.', run_in_background: false }
const config = { specialists: { quick: { description: 'Quick.' } } }

test('a delegation takes three steps, with no check, merge or commit', async () => {
  const r = await rig(() => said('Twelve.'), { config })
  expect(await r.legion(ask)).toMatch(/^Twelve\./)
  const { store } = r.missions
  const steps = store.journal(store.missions()[0].id).flatMap((row) => entryOf(row).input?.event.type ?? [])
  expect(steps).toEqual(['launch', 'dispatch', 'submit'])
})

test('an agent with no result is nudged once', async () => {
  const r = await rig(() => said(), { config })
  expect(await r.legion(ask)).toMatch(/^\[no_result\] quick failed/)
  expect(r.turns.map(({ message }) => message)).toEqual(['Count the fish.', 'Reply with your whole result.'])
})

test('a message that comes during the last request gets a turn of its own', async () => {
  const r = await rig(
    async () => {
      if (r.turns.length > 1) return said('Fourteen.')
      await r.legion({ action: 'steer', prompt: 'Eels too.' })
      return said('Twelve.')
    },
    { config },
  )
  expect(await r.legion(ask)).toMatch(/^Fourteen\./)
  expect(r.turns[1].message).toContain('Eels too.')
})

test('a notice that has not reached its owner does not hold up the call that resumes the run', async () => {
  const failure = { type: 'failed', code: 'AUTH', message: 'Bad key', lasting: true }
  const r = await rig(() => (r.turns.length === 1 ? failure : said('Twelve.')), { config })
  const woken = Promise.withResolvers()
  r.host.owners.wake = () => (woken.resolve(), new Promise(() => {}))
  await r.legion({ ...ask, run_in_background: true })
  await woken.promise
  expect(await r.legion({ action: 'resume' })).toMatch(/^Twelve\./)
  expect(r.turns[1].message).toContain('An earlier try at this failed: AUTH: Bad key.')
})
