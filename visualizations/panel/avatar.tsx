const antennas = ['M16 9V5', 'M12 9l-2-4M20 9l2-4', 'M16 9V6M13 5.5h6', 'M13 9V6M19 9V6']
const eyes = [
  'M12.5 15v2M19.5 15v2',
  'M11.5 16h2M18.5 16h2',
  'M12 16h8',
  'M11 17l1.5-2 1.5 2M18 17l1.5-2 1.5 2',
]
const hues = [20, 50, 150, 190, 250, 295, 345]
const mouths = ['M14 21.5h4', 'M13 21q3 2 6 0', 'M13 21.5v.1M16 21.5v.1M19 21.5v.1']

/** A robot that depends only on the name, so a member looks the same everywhere and in every mission. */
export function Avatar({ name }: { name: string }) {
  const seed = new TextEncoder().encode(name).reduce((sum, byte) => (sum * 43 + byte) % 100_003, 7)
  const pick = <Part,>(from: Part[], by: number) => from[Math.floor(seed / by) % from.length]
  const hue = pick(hues, 1)
  return (
    <svg className="avatar" viewBox="0 0 32 32" aria-hidden style={{ color: `oklch(0.66 0.14 ${hue})` }}>
      <circle cx="16" cy="16" r="16" />
      <path d={`${pick(antennas, 1)}M5 15v4M27 15v4`} />
      <rect x="7" y="9" width="18" height="16" rx={3 + (seed % 3) * 2} />
      <path className="face" d={`${pick(eyes, 5)}${pick(mouths, 23)}`} />
    </svg>
  )
}
