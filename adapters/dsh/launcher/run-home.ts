// The DSH home of one run from the terminal. A host migrates, imports and relinks what it finds in its home,
// so it never gets the user's.
import { existsSync } from 'node:fs'
import { mkdir, symlink, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { releaseHome } from '../home.ts'
import { requestFlag, type Launch } from './protocol.ts'
import { setupFrom } from '../releases/layout.ts'
import { scratchDirectory } from '../../../support/scratch.ts'

/** A host only reads these, so they can be links into the user's home. */
const ofUser = ['.env', '.anonymous-user-id', 'AGENTS.md', 'skills', 'node_modules']
/** These must outlast the run, so they are links into the release's home. */
const ofRelease = ['sessions', 'attachments']

const profile = 'muster'

/** The caller removes `home` after the run. It is the host's working directory too, where it looks for `.env`. */
export async function makeRunHome(
  musterHome: string,
  plugin: string,
  launch: Launch,
): Promise<{ home: string; args: string[] }> {
  const { userHome, release } = launch
  const { files, rows } = setupFrom(userHome, release)
  const kept = releaseHome(musterHome, release)
  const home = await scratchDirectory(kept, 'run')
  const all = {
    ...files,
    'launch.json': launch,
    [`profiles/${profile}/package.json`]: {
      private: true,
      dsh: { profile: { bundles: ['@deepseek-ai/dsh-base'] } },
    },
    [`profiles/${profile}/cordis.patch.yml`]: [
      ...rows,
      { insert: [{ id: 'muster', name: pathToFileURL(plugin).href }] },
    ],
  }
  for (const [name, value] of Object.entries(all)) {
    await mkdir(dirname(join(home, name)), { recursive: true })
    await writeFile(join(home, name), JSON.stringify(value), { mode: 0o600 })
  }
  for (const name of ofRelease) {
    await mkdir(join(kept, name), { recursive: true, mode: 0o700 })
    await symlink(join(kept, name), join(home, name))
  }
  for (const name of ofUser)
    if (existsSync(join(userHome, name))) await symlink(join(userHome, name), join(home, name))

  // The user's patch for every profile is read where it lies, since the paths in it start there.
  const patch = join(userHome, 'cordis.patch.yml')
  const patches = existsSync(patch) ? ['--patch', patch] : []
  return { home, args: ['--profile', profile, ...patches, requestFlag, join(home, 'launch.json')] }
}
