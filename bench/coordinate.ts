// One timed run of Muster's coordinator, in a process of its own: coordinate.ts DIRECTORY MODE SIZE SHAPE
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { openStore } from '../persistence/store.ts'
import { shapes, type Shape } from './graphs.ts'
import { instantMissions, runInstantly } from './instant.ts'

const [directory = '', mode = 'run', count = '', shape = 'apart'] = process.argv.slice(2)
const size = Number(count)

// Without this, the time for each task of a small mission would be mostly the compiler's.
if (mode === 'warm')
  await runInstantly(
    instantMissions(openStore(join(directory, 'warm'))),
    'warm',
    '/',
    shapes[shape as Shape](500),
  )

const [start, cpu] = [performance.now(), process.cpuUsage()]
let firstMs: number | undefined
const store = openStore(directory)
/** Half of all the writing, checking and reviewing, with a second round for every fifth task. */
let untilCrash = (size * 3 * 1.2) / 2
const missions = instantMissions(store, ({ kind }) => {
  firstMs ??= performance.now() - start
  if (mode === 'crash' && kind !== 'merge' && untilCrash-- <= 0) process.kill(process.pid, 'SIGKILL')
})
if (mode === 'resume') await missions.take('bench').then(() => missions.rested('bench'))
else await runInstantly(missions, 'bench', '/', shapes[shape as Shape](size))
const ms = performance.now() - start
const { user, system } = process.cpuUsage(cpu)

const { state, accepted } = store.mission('bench')!
if (state !== 'completed' || accepted !== size)
  throw new Error(`The mission is ${state}, with ${accepted} accepted.`)
store.close()
console.log(
  JSON.stringify({
    ms,
    firstMs,
    cpuMs: (user + system) / 1000,
    bytes: statSync(join(directory, 'muster.sqlite')).size,
  }),
)
