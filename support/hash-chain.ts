import { hash } from 'node:crypto'

/** Each entry's hash covers the one before it, so an edit shows at the entry where it was made. */
export const chainHash = (previous: string, body: string): string =>
  hash('sha256', previous + body, 'base64url').slice(0, 22)
