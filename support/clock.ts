// Time in which the machine slept, or this process was suspended, counts toward no limit. No clock of the system
// leaves out both, so they are found as gaps between the ticks of a timer.
const tickMs = 250
const longestTickMs = 2000

let readAt: number | undefined
let asleep = 0

/** The time of day, and how much of this process's life it has spent asleep. */
export function readClock(): { now: number; asleep: number } {
  const now = Date.now()
  if (readAt === undefined) setInterval(readClock, tickMs).unref()
  else if (now - readAt > longestTickMs) asleep += now - readAt - tickMs
  readAt = now
  return { now, asleep }
}

/** Milliseconds that pass only while this process is awake. Only differences mean anything. */
export function awakeTime(): number {
  const clock = readClock()
  return clock.now - clock.asleep
}

/** Calls `act` once this process has been awake for `ms` more. Returns what cancels that. */
export function afterAwake(ms: number, act: () => void): () => void {
  const due = awakeTime() + ms
  function look(): void {
    const left = due - awakeTime()
    if (left > 0) timer = setTimeout(look, left)
    else act()
  }
  let timer = setTimeout(look, ms)
  return () => clearTimeout(timer)
}
