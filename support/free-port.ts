import { randomInt } from 'node:crypto'
import getPort from 'get-port'

/** It lies below the ports that the system hands out, one of which any connection might take before it is used. */
export const freePort = (): Promise<number> =>
  getPort({ port: Array.from({ length: 50 }, () => randomInt(20_000, 32_000)) })
