// ./dev rough [COUNT]: many missions against a scripted model that stumbles. Seeds run from 1 to COUNT.
import { join } from 'node:path'
import pLimit from 'p-limit'
import { cacheDirectory } from '../adapters/dsh/launcher/pinned.ts'
import { remove, scratchDirectory } from '../support/scratch.ts'
import { selectedHost } from './hosts.ts'
import { roughMission } from './rough-mission.ts'

const count = Number(process.argv[2] ?? 100)
const directory = await scratchDirectory(cacheDirectory(), 'rough')
const env = { ...process.env, MUSTER_DSH: await selectedHost() }
const seeds = Array.from({ length: count }, (_, index) => index + 1)

const results = await pLimit(4).map(seeds, async (seed) => {
  const own = join(directory, String(seed))
  const result = await roughMission(seed, own, env)
  if (result.faults.length === 0) await remove(own)
  else console.log(`Seed ${seed}, in ${own}: ${result.faults.join('; ')}\n${result.log}`)
  return result
})

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0)
const mishaps = Map.groupBy(
  results.flatMap(({ met }) => Object.entries(met)),
  ([name]) => name,
)
for (const [name, all] of mishaps) console.log(`${name}: ${sum(all.map(([, times]) => times))}`)
const sound = results.filter(({ faults }) => faults.length === 0).length
const most = Math.max(...results.map(({ shareOfBudget }) => shareOfBudget))
console.log(
  `${sound} of ${count} missions completed soundly, in ${sum(results.map(({ requests }) => requests))} requests. The dearest used ${Math.round(most * 100)}% of its budget.`,
)
process.exitCode = Number(sound < count)
