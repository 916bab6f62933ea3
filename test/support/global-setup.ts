import { pinnedHost } from '../../adapters/dsh/pinned.ts'

/** Installs the host before any test needs it, so that no test's timeout covers a download. */
export async function setup() {
  await pinnedHost(console.error)
}
