// A command's output. Memory holds its head and its tail, and a file the whole.
import { randomBytes } from 'node:crypto'
import { closeSync, mkdirSync, openSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import type { CommandEnd } from '../../../actors/ports/host.ts'
import { limits } from '../../../schemas/limits.ts'
import { figure } from '../../../support/text.ts'

const keptFiles = 200

/** Makes room for one more file, by removing the oldest. Their names begin with the time. */
function sweep(folder: string): void {
  let room = limits.allLogsBytes - limits.logBytes
  for (const [place, name] of readdirSync(folder).sort().reverse().entries()) {
    room -= statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0
    if (room < 0 || place >= keptFiles) rmSync(join(folder, name), { force: true })
  }
}

export class Output {
  readonly #folder: string
  readonly #headBytes: number
  readonly #tailBytes: number
  readonly #onText: ((text: string) => void) | undefined
  readonly #decoder = new TextDecoder()
  #head: Buffer | undefined
  /** Everything, until there is a head. From then on, at least the tail. */
  #rest: Buffer[] = []
  #restBytes = 0
  #bytes = 0
  #file: { path: string; descriptor: number } | undefined

  /** At most `shownBytes` are given as text. */
  constructor(folder: string, shownBytes: number, onText?: (text: string) => void) {
    this.#onText = onText
    this.#folder = folder
    this.#headBytes = Math.floor(shownBytes / 5)
    this.#tailBytes = shownBytes - this.#headBytes
  }

  write(chunk: Buffer): void {
    if (this.#bytes < limits.logBytes) this.#save(chunk)
    this.#onText?.(this.#decoder.decode(chunk, { stream: true }))
    this.#bytes += chunk.length
    this.#rest.push(chunk)
    this.#restBytes += chunk.length
    if (!this.#head && this.#bytes > this.#headBytes + this.#tailBytes) {
      this.#head = Buffer.concat(this.#rest, this.#headBytes)
      this.#open()
    }
    while (this.#head && this.#restBytes - this.#rest[0]!.length >= this.#tailBytes)
      this.#restBytes -= this.#rest.shift()!.length
  }

  /** The text so far. */
  get text(): string {
    const rest = Buffer.concat(this.#rest)
    if (!this.#head) return stripVTControlCharacters(rest.toString())
    const gap = `\n[… ${figure(this.#bytes - this.#headBytes - this.#tailBytes)} bytes left out …]\n`
    return stripVTControlCharacters(this.#head.toString() + gap + rest.subarray(-this.#tailBytes).toString())
  }

  /** Output of more than `loggedAbove` bytes stays in its file. */
  end(loggedAbove: number): Pick<CommandEnd, 'output' | 'log'> {
    const isLogged = this.#bytes > loggedAbove
    if (isLogged && !this.#head) this.#open()
    const log = this.#file?.path
    this.#close(isLogged)
    return { output: this.text, ...(isLogged && log && { log }) }
  }

  /** A full disk costs the file, and not the command. */
  #open(): void {
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 })
      sweep(this.#folder)
      const path = join(this.#folder, `${Date.now().toString(36)}-${randomBytes(3).toString('hex')}.log`)
      this.#file = { path, descriptor: openSync(path, 'wx', 0o600) }
    } catch {
      return
    }
    this.#save(Buffer.concat(this.#rest))
  }

  #save(chunk: Buffer): void {
    try {
      if (this.#file) writeFileSync(this.#file.descriptor, chunk)
    } catch {
      this.#close(false)
    }
  }

  #close(isKept: boolean): void {
    if (!this.#file) return
    closeSync(this.#file.descriptor)
    if (!isKept) rmSync(this.#file.path, { force: true })
    this.#file = undefined
  }
}
