// A plugin that measures the host's event loop from the launch on, and its memory.
// The single-file host ignores NODE_OPTIONS, so it cannot be preloaded.
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { monitorEventLoopDelay } from 'node:perf_hooks'

export function apply(): void {
  const home = process.env.MUSTER_HOME!
  const resolutionMs = 5
  const delay = monitorEventLoopDelay({ resolution: resolutionMs })
  setInterval(() => existsSync(join(home, 'leases')) && delay.enable(), 10).unref()
  process.on('exit', () => {
    // Each sample includes the wait for its own timer.
    const [p99, worst] = [delay.percentile(99), delay.max].map((ns) => ns / 1e6 - resolutionMs)
    writeFileSync(
      join(home, 'loop.json'),
      JSON.stringify({ p99, worst, megabytes: process.resourceUsage().maxRSS / 1024 }),
    )
  })
}
