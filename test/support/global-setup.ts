import { pinnedHost } from '../../adapters/dsh/pinned.ts'
import { build } from '../../tools/dev/checkout.ts'

/** Builds, and installs the host, before any test needs them, so that no test's timeout covers either. */
export async function setup() {
  build()
  await pinnedHost(console.error)
}
