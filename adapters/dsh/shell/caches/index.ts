// The sandbox closes the user's home, where tools keep what they download or build. Each gets a cache that it
// can write to, in which the user's downloads are linked.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { promisify } from 'node:util'
import { KeyedQueue } from '../../../../support/concurrency.ts'
import { remove } from '../../../../support/scratch.ts'
import { seed } from './seed.ts'
import { tools, type Setting, type Tool } from './tools.ts'

export type Places = Record<Tool['place'], string>

const refreshMs = 10 * 60_000
const seededAt = new Map<string, number>()
const byTarget = new KeyedQueue()

async function prepare(tool: Tool, target: string, setting: Setting): Promise<void> {
  const fill = (start?: string) =>
    seed(tool.source(), target, { ...tool, skip: tool.skip?.(setting) ?? [] }, start)
  // The temporary folder is emptied with each checkout, and the mark with it.
  const mark = tool.built && setting.temporary && join(setting.temporary, `.muster-${tool.name}`)
  if (mark && !existsSync(mark)) {
    for (const pattern of existsSync(target) ? tool.built! : []) {
      const { stdout } = await promisify(execFile)('find', [target, '-path', pattern, '-prune', '-print0'])
      for (const folder of new Set(stdout.split('\0').slice(0, -1).map(dirname))) {
        await remove(folder)
        await fill(relative(target, folder))
      }
    }
    await mkdir(mark, { recursive: true })
  }
  if (setting.temporary) tool.adopt?.(target, setting)
  if (existsSync(target) && Date.now() - (seededAt.get(target) ?? 0) < refreshMs) return
  await fill()
  seededAt.set(target, Date.now())
}

/**
 * Gets ready the caches that a command may need, and returns the variables that point tools at them.
 * `commonPath` gives another path of `packages`, which is the same in all workspaces.
 */
export async function cacheEnv(
  places: Places,
  setting: Setting,
  commonPath: () => Promise<string | undefined>,
): Promise<Record<string, string>> {
  const common = tools.some((tool) => tool.pathMatters && tool.isUsed(setting)) && (await commonPath())
  const served = tools.filter(
    ({ place, forDelegates }) => setting.temporary || forDelegates || place === 'shared',
  )
  const envs = served.map(async (tool) => {
    const target = join(places[tool.place], tool.name)
    if (tool.isUsed(setting)) await byTarget.run(target, () => prepare(tool, target, setting))
    return Object.entries(tool.env(common && tool.pathMatters ? join(common, tool.name) : target, setting))
  })
  return Object.fromEntries((await Promise.all(envs)).flat())
}
