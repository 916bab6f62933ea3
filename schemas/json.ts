// JSON as models write it.
import { messageOf, type Fault } from '../support/refusal.ts'
import { tail } from '../support/text.ts'

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

/** Undefined for text that is not JSON. */
export function parsed(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** Why `text` is not JSON, and where. Undefined if it is. */
export function jsonFault(text: string, place: string): Fault | undefined {
  try {
    JSON.parse(text)
    return undefined
  } catch (error) {
    const [, cause = '', position] = /^(.*?)(?: in JSON)?(?: at position (\d+).*)?$/s.exec(messageOf(error))!
    const at = position === undefined && /end of JSON/.test(cause) ? text.length : Number(position)
    const where = Number.isNaN(at) ? '' : ` at character ${at}, after: ${tail(text.slice(0, at), 40)}`
    const what = `${place} not valid JSON: ${cause}${where}`.replace(/\s+/g, ' ')
    return { code: 'invalid_json', what: `${what}.`, next: 'Correct that, and make the call again.' }
  }
}

/** Text that was meant as a list or an object. `[ -f x ]` is a shell command. */
export const looksLikeJson = (text: string): boolean => /^\s*(\{\s*"|\[\s*["{])/.test(text)
