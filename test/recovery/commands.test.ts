// The instants that a whole host cannot be stopped at. The store and its leases are real.
import { expect, onTestFinished, test } from 'vitest'
import { Missions } from '../../actors/runtime/missions.ts'
import { openStore } from '../../persistence/store.ts'
import { scratch } from '../support/scratch.ts'

const id = 'm-test'
const note = (key) => ({ type: 'steered', text: key })

/** One process's view of a home. A command is recorded once `before` has resolved. */
function open(home, before = async () => {}) {
  const store = openStore(home)
  const missions = new Missions(store)
  missions.define('test', {
    handler: () => ({ checkSlots: 0, perform: async () => {} }),
    execute: (driver, key) => before().then(() => (driver.record(note(key)), key)),
  })
  onTestFinished(() => missions.close().then(() => store.close()))
  return missions
}

async function homeWithMission() {
  const home = scratch()
  const missions = open(home)
  await missions.create({ id, kind: 'test', root: '/', owner: null }, (driver) => driver.record(note('made')))
  await missions.rested(id)
  return home
}

const notesOf = (missions) => missions.stateOf(id).ledger.steering

test('a process that shuts down finishes the commands in hand, and leaves later ones to their senders', async () => {
  const home = await homeWithMission()
  const gate = Promise.withResolvers()
  let begun = 0
  const [leaving, staying] = [open(home, () => (begun++, gate.promise)), open(home)]
  const commands = [leaving.command(id, 'own'), staying.command(id, 'taken')]
  await expect.poll(() => begun).toBe(2)
  const closed = leaving.close()
  commands.push(staying.command(id, 'late'))
  await expect(leaving.command(id, 'never')).rejects.toMatchObject({ code: 'shutting_down' })
  setImmediate(() => gate.resolve())
  expect(await Promise.all(commands)).toEqual(['own', 'taken', 'late'])
  await closed
  expect([begun, notesOf(staying)]).toEqual([2, ['made', 'own', 'taken', 'late']])
})

test('a command that died with its driver is reported, also when the next driver comes at once', async () => {
  const home = await homeWithMission()
  const gate = Promise.withResolvers()
  const [sender, heir] = [open(home), open(home, () => gate.promise)]
  const lease = heir.store.lease(id)
  const lost = sender.command(id, 'lost')
  await expect.poll(() => heir.store.inbox.take([id]).length && (lease.release(), 1)).toBe(1)
  const next = heir.command(id, 'next')
  await expect(lost).rejects.toMatchObject({ code: 'driver_silent' })
  gate.resolve()
  await next
  expect(notesOf(sender)).toEqual(['made', 'next'])
})

test('an entry that cannot be applied, or a listener that throws, ends the driver and not the process', async () => {
  const missions = open(await homeWithMission())
  await missions.take(id)
  const driver = missions.driverOf(id)
  expect(() => driver.record({ type: 'note', task: 9, text: '' })).toThrow('no task 9')
  await expect(missions.rested(id)).rejects.toThrow('no task 9')

  const unsubscribe = missions.subscribe(() => {
    throw new Error('A bug')
  })
  await expect(missions.command(id, 'stored')).rejects.toThrow('A bug')
  unsubscribe()
  await missions.command(id, 'later')
  expect(missions.store.journal(id).map(({ seq }) => seq)).toEqual([1, 2, 3])
})
