export const count = (value: number, language: string): string => value.toLocaleString(language)

export const dollars = (value: number): string => `$${value.toFixed(value < 0.1 ? 4 : 2)}`

export const timeOf = (at: number): string => new Date(at).toLocaleTimeString('en-GB')

export const dateOf = (at: number, language: string): string =>
  new Date(at).toLocaleString(language, {
    month: 'short',
    day: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
  })

export function duration(ms: number, language: string): string {
  const seconds = Math.max(0, ms / 1000)
  const [value, unit] =
    seconds < 120 ? [seconds, 'second'] : seconds < 7200 ? [seconds / 60, 'minute'] : [seconds / 3600, 'hour']
  const maximumFractionDigits = seconds < 1 ? 1 : 0
  return value.toLocaleString(language, { style: 'unit', unit, unitDisplay: 'narrow', maximumFractionDigits })
}
