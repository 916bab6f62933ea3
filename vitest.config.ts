import { defineConfig } from 'vitest/config'
import { pinnedHost } from './adapters/dsh/launcher/pinned.ts'
import { pinnedRelease, testedReleases } from './adapters/dsh/releases/versions.ts'
import { currentHost } from './tools/hosts.ts'
import { bubblewrap } from './tools/programs.ts'

/** The tests of all that differs between the host's releases. */
const hostFacing = [
  'test/{dsh,web}/*.test.ts',
  'test/delegation/{defaults,reload,specialists}.test.ts',
  'test/missions/{budgets,models,providers,spine,workspaces}.test.ts',
  'test/package/install.test.ts',
  'test/tools/{relay,scripted-model}.test.ts',
]

const on = (name: string, include: string[], host: object) => ({
  test: {
    name,
    include,
    provide: { host },
    // These only end a hang. No test measures time.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 60_000 } },
    retry: 0,
    allowOnly: false,
  },
})

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    maxWorkers: 2,
    projects: [
      on('current', ['test/**/*.test.{ts,tsx}'], {
        dsh: currentHost(),
        release: testedReleases.at(-1),
        defaultModel: 'deepseek-flash',
        bwrap: bubblewrap(),
      }),
      // Unless the machine has bubblewrap itself, this one confines with Landlock, so both sandboxes are tested.
      on('rc.8', hostFacing, {
        dsh: await pinnedHost(console.error),
        release: pinnedRelease,
        defaultModel: 'deepseek-v4-flash',
      }),
    ],
  },
})
