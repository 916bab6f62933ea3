import { join } from 'node:path'
import { openStore } from '../persistence/store.ts'
import { root } from '../tools/dev/checkout.ts'
import { shapes } from './graphs.ts'
import { instantMissions, runInstantly } from './instant.ts'
import { atMost, exec, inScratch, median, milliseconds, range, repeat, spread, type Row } from './measure.ts'

export const statusRows = (): Promise<Row[]> =>
  inScratch(async (directory) => {
    await exec('git', ['init', '-q', directory])
    const home = join(directory, 'home')
    const store = openStore(home)
    const missions = instantMissions(store)
    for (const mission of range(1000))
      await runInstantly(missions, `m-${mission}`, directory, shapes.random(5))
    store.close()
    const time = (...args: string[]) =>
      milliseconds(() =>
        exec(process.execPath, args, { cwd: directory, env: { ...process.env, MUSTER_HOME: home } }),
      )
    const pairs = await repeat(
      15,
      async () => [await time(join(root, 'dist/muster.js'), 'status'), await time('-e', '0')] as const,
    )
    const [ours, bare] = [pairs.map(([ms]) => ms), pairs.map(([, ms]) => ms)]
    return [
      atMost(
        'muster status with 1,000 stored missions',
        median(ours) / median(bare),
        4,
        'times node -e 0',
        `ms: ${spread(ours)} against ${spread(bare)}`,
      ),
    ]
  })
