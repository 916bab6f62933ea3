/** Those that steer a terminal or reorder text. Tabs and line feeds are not among them. */
export const controlCharacters = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu

/** Escapes control characters, so that text from users and models cannot drive the terminal. */
export const printable = (text: string): string =>
  text
    .replace(/\r\n/g, '\n')
    .replace(controlCharacters, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)
