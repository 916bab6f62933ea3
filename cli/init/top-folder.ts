import { globSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'

export type Purpose = 'format' | 'lint' | 'types' | 'test'

export interface FoundCheck {
  command: string
  purpose: Purpose
  /** The file that suggests it. */
  source: string
  /** The commands that it runs in turn, where they are known. */
  runs?: string[]
}

/** The files that a search for checks may look at. */
export class TopFolder {
  readonly root: string

  constructor(root: string) {
    this.root = root
  }

  files(...patterns: string[]): string[] {
    return patterns
      .flatMap((pattern) => globSync(pattern, { cwd: this.root }))
      .filter((name) => statSync(join(this.root, name), { throwIfNoEntry: false })?.isFile())
  }

  /** The first file that one of the patterns matches, and whose text holds `mark`. */
  find(patterns: string | string[], mark?: RegExp): string | undefined {
    return this.files(...[patterns].flat()).find((name) => mark?.test(this.text(name)) ?? true)
  }

  text(name: string): string {
    return new TextDecoder().decode(readFileSync(join(this.root, name))).replaceAll('\r\n', '\n')
  }

  /** A script that was committed from Windows may lack the mode to run by itself. */
  commandFor(script: string): string {
    return statSync(join(this.root, script)).mode & 0o100 ? `./${script}` : `sh ${script}`
  }
}

/** A check, if there is a file that suggests it. */
export const suggested = (source: string | undefined, purpose: Purpose, command: string): FoundCheck[] =>
  source === undefined ? [] : [{ command, purpose, source }]
