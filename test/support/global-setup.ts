import { build } from '../../tools/dev/checkout.ts'

/** Builds before any test needs it, so that no test's timeout covers that. */
export const setup = () => build()
