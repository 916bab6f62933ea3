import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { afterAll } from 'vitest'

// Not the temp directory: the host's sandbox leaves that writable, which would hide a leak.
const parent = join(homedir(), '.cache', 'muster-tests')
const made: string[] = []

afterAll(async () => {
  await Promise.all(made.splice(0).map((path) => rm(path, { recursive: true, force: true, maxRetries: 5 })))
}, 120_000)

/** A fresh directory that is removed when the test file ends. */
export function scratch(): string {
  mkdirSync(parent, { recursive: true })
  const path = realpathSync(mkdtempSync(join(parent, 't-')))
  made.push(path)
  return path
}
