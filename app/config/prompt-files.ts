import { isUtf8 } from 'node:buffer'
import { lstat, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { ParsedConfig } from '../../schemas/config.ts'
import { messageOf, Refusal, refusal, type Fault } from '../../support/refusal.ts'
import { shortlist } from '../../schemas/validate.ts'

/** The text of every specialist's prompt files. One refusal names all that cannot be used. */
export async function readPromptFiles(config: ParsedConfig, base: string): Promise<Record<string, string[]>> {
  const prompts: Record<string, string[]> = {}
  const faults: Fault[] = []
  for (const [name, { promptFiles }] of Object.entries(config.specialists)) {
    const texts: string[] = (prompts[name] = [])
    let room = config.maxResourceBytes
    for (const { root, path } of promptFiles) {
      const relative = `${config.resourceRoots[root]}/${path}`
      const subject = `The prompt file ${join(base, relative)} of specialist "${name}"`
      try {
        const bytes = await readConfined(base, relative, room, subject)
        room -= bytes.length
        texts.push(decode(bytes, subject))
      } catch (error) {
        const what = `${subject} cannot be read: ${messageOf(error)}.`
        const unreadable = { code: 'prompt_file_unreadable', what, next: 'Create it, or correct its path.' }
        faults.push(...(error instanceof Refusal ? error.faults : [unreadable]))
      }
    }
  }
  if (faults.length > 0) throw new Refusal(shortlist(faults))
  return prompts
}

async function readConfined(base: string, relative: string, room: number, subject: string): Promise<Buffer> {
  let path = base
  for (const part of relative.split('/')) {
    path = join(path, part)
    if ((await lstat(path)).isSymbolicLink())
      throw refusal('prompt_file_linked', `${subject} is reached through the link ${path}.`, 'Use a copy.')
  }
  const stats = await lstat(path)
  if (!stats.isFile()) throw refusal('prompt_file_unreadable', `${subject} is not a file.`, 'Name a file.')
  if (stats.size > room)
    throw refusal(
      'prompt_file_too_large',
      `${subject} has ${stats.size} bytes, and maxResourceBytes leaves room for ${room}.`,
      'Shorten it, or raise maxResourceBytes.',
    )
  return readFile(path)
}

function decode(bytes: Buffer, subject: string): string {
  if (!isUtf8(bytes) || bytes.includes(0))
    throw refusal('prompt_file_not_text', `${subject} holds NUL bytes or is not UTF-8.`, 'Save it as UTF-8.')
  return new TextDecoder().decode(bytes).replaceAll('\r\n', '\n')
}
