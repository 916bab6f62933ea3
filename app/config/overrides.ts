// The user's settings, which override the config of every plugin row.
import { existsSync, unwatchFile, watchFile } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import writeFileAtomic from 'write-file-atomic'
import { stringify } from 'yaml'
import { settingsFiles } from '../../adapters/dsh/releases/layout.ts'
import { messageOf } from '../../support/refusal.ts'
import { musterHome } from '../home.ts'
import { readDocument } from '../read-document.ts'

/** The sections are returned as they are stored, without validation. */
export interface Overrides {
  /** Later sections override earlier ones. The settings card edits the last. */
  read(): object[]
  /** Says why a file cannot be read, if so. Its sections then keep their last values. */
  problem(): string | null
  watch(listener: () => Promise<void>): void
  write(section: object): Promise<void>
}

const pollMs = 250

async function firstOf(paths: string[]): Promise<Record<string, unknown>> {
  const path = paths.find((each) => existsSync(each))
  return Object(path && (await readDocument(path))) as Record<string, unknown>
}

/** DSH's own settings for dsh-legion and Muster apply too, and Muster's file overrides them. */
export async function openOverrides(dshHome: string): Promise<Overrides & { close(): void }> {
  const own = join(musterHome(), 'settings.yaml')
  const hosts = settingsFiles(dshHome)
  const listeners: (() => Promise<void>)[] = []
  let [ofHost, ofCard]: Record<string, unknown>[] = [{}, {}]
  let problem: string | null = null
  let loading = Promise.resolve()

  async function load(): Promise<void> {
    const problems: string[] = []
    const note = (error: unknown) => void problems.push(messageOf(error))
    ofHost = (await firstOf(hosts).catch(note)) ?? ofHost
    ofCard = (await firstOf([own]).catch(note)) ?? ofCard
    problem = problems.join('\n') || null
    await Promise.all(listeners.map((listener) => listener()))
  }
  const reload = () => (loading = loading.then(load))
  const changed = () => void reload()

  for (const path of [...hosts, own]) watchFile(path, { interval: pollMs, persistent: false }, changed)
  await reload()

  return {
    read: () => [ofHost?.legion, ofHost?.muster, ofCard].map((section) => Object(section) as object),
    problem: () => problem,
    watch: (listener) => void listeners.push(listener),
    async write(section) {
      await mkdir(dirname(own), { recursive: true })
      await writeFileAtomic(own, stringify(section))
      await reload()
    },
    close: () => [...hosts, own].forEach((path) => unwatchFile(path, changed)),
  }
}
