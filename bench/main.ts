// ./dev bench [--json] [GROUP...]
import { parseArgs } from 'node:util'
import type { Row } from './measure.ts'

const groups: Record<string, () => Promise<Row[]>> = {
  coordination: async () => (await import('./coordination.ts')).coordinationRows(),
  git: async () => (await import('./git.ts')).gitRows(),
  missions: async () => (await import('./missions.ts')).missionRows(),
  queue: async () => (await import('./queue.ts')).queueRows(),
  growth: async () => (await import('./queue.ts')).growthRows(),
  builds: async () => (await import('./builds.ts')).buildRows(),
  small: async () => (await import('./small-job.ts')).smallJobRows(),
  delivery: async () => (await import('./delivery.ts')).deliveryRows(),
  bernstein: async () => (await import('./bernstein.ts')).bernsteinRows(),
  delegation: async () => (await import('./delegation.ts')).delegationRows(),
  status: async () => (await import('./status.ts')).statusRows(),
  workers: async () => (await import('./workers.ts')).workerRows(),
  panel: async () => (await import('./panel.ts')).panelRows(),
  // Last, as its heap would weigh on what ran after it.
  checker: async () => (await import('./checker.ts')).checkerRows(),
}

const { values, positionals } = parseArgs({ options: { json: { type: 'boolean' } }, allowPositionals: true })
const rows: Row[] = []
for (const name of positionals.length > 0 ? positionals : Object.keys(groups)) {
  const group = groups[name]
  if (!group) throw new Error(`There is no group "${name}". Choose from: ${Object.keys(groups).join(', ')}.`)
  console.error(`[${Math.round(process.uptime())} s] Measuring ${name}.`)
  for (const row of await group()) {
    rows.push(row)
    const { met, value, unit, target, detail } = row
    if (!values.json)
      console.log(
        `${met ? 'met   ' : 'MISSED'} ${row.name}: ${value} ${unit} (target ${target})\n       ${detail}`,
      )
  }
}
console.error(
  `[${Math.round(process.uptime())} s] ${rows.filter(({ met }) => met).length} of ${rows.length} targets met. The model is scripted.`,
)
if (values.json) console.log(JSON.stringify(rows, null, 2))
