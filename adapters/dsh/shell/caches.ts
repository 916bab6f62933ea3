// The sandbox keeps commands from writing to the user's home, where these tools cache what they fetch or
// build. They fail without a cache, so they get one in the temporary directory, which stays writable.
import { existsSync } from 'node:fs'
import { lstat, mkdir } from 'node:fs/promises'
import { join } from 'node:path'

/** Without these, pnpm puts a store into the project, and stops to ask before it replaces copied modules. */
const pnpmEnv = (root: string) =>
  Object.fromEntries(
    Object.entries({
      store_dir: join(root, 'pnpm-store'),
      cache_dir: join(root, 'pnpm'),
      package_import_method: 'clone-or-copy',
      ci: 'true',
      frozen_lockfile: 'false', // The `ci` setting would otherwise turn this on.
    }).flatMap(([name, value]) => ['npm', 'pnpm'].map((prefix) => [`${prefix}_config_${name}`, value])),
  )

/** Sets nothing unless the cache belongs to this user alone, because another user could plant code in it. */
export async function cacheEnv(directory: string, line: string): Promise<Record<string, string>> {
  const user = process.getuid?.()
  const root = `/tmp/muster-cache-${user}`
  const found = await mkdir(root, { recursive: true, mode: 0o700 })
    .then(() => lstat(root))
    .catch(() => undefined)
  if (!found?.isDirectory() || found.uid !== user || (found.mode & 0o077) !== 0) return {}
  // pnpm's settings are set only for pnpm, because npm warns of each setting that it does not know.
  const usesPnpm = line.includes('pnpm') || existsSync(join(directory, 'pnpm-lock.yaml'))
  return {
    ...(usesPnpm && pnpmEnv(root)),
    npm_config_cache: join(root, 'npm'),
    GOCACHE: join(root, 'go'),
    UV_CACHE_DIR: join(root, 'uv'),
    // A link into the cache would let one directory's edit change another's dependencies.
    UV_LINK_MODE: 'copy',
  }
}
