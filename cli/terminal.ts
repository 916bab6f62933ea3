// Questions that the host puts to the person at the terminal, through the CLI.
import { spawnSync } from 'node:child_process'
import { readFile, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline/promises'
import { remove, scratchDirectory } from '../support/scratch.ts'
import type { Question } from './in-host/request.ts'

async function readLine(prompt: string, signal: AbortSignal): Promise<string | null> {
  if (process.stdin.readableEnded) return null
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  const closed = new Promise<null>((resolve) => terminal.on('close', () => resolve(null)))
  terminal.on('SIGINT', () => process.emit('SIGINT'))
  return Promise.race([terminal.question(prompt, { signal }).catch(() => null), closed]).finally(() =>
    terminal.close(),
  )
}

async function edit(text: string): Promise<string | null> {
  const folder = await scratchDirectory(tmpdir(), 'muster-plan')
  const file = join(folder, 'plan.yaml')
  try {
    await writeFile(file, text)
    const editor = process.env.VISUAL || process.env.EDITOR || 'vi'
    const { status } = spawnSync('sh', ['-c', `${editor} "$1"`, 'sh', file], { stdio: 'inherit' })
    return status === 0 ? await readFile(file, 'utf8') : null
  } finally {
    await remove(folder)
  }
}

/** Null: the person has given no answer. */
export const answer = (question: Question, signal: AbortSignal): Promise<string | null> =>
  question.type === 'line' ? readLine(question.prompt, signal) : edit(question.text)
