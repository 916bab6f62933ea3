// Ties an external agent's processes to the host, which itself ends them only when it shuts down in good order.
import { AsyncLocalStorage } from 'node:async_hooks'
import { spawn, type ChildProcess } from 'node:child_process'
import { subscribe } from 'node:diagnostics_channel'
import type { Socket } from 'node:net'

/** Its standard input closes when the host ends, however that happens. SIGTERM lets the agent end its own commands. */
const watchdog = `
read -r _
signal() { kill -s "$1" -- "-$0" || kill -s "$1" "$0"; }
signal TERM && sleep 2 && signal KILL`

const isExternal = new AsyncLocalStorage<true>()

function watch(child: ChildProcess): void {
  const watching = isExternal.exit(() =>
    spawn('sh', ['-c', watchdog, String(child.pid)], { stdio: ['pipe', 'ignore', 'ignore'], detached: true }),
  )
  const input = watching.on('error', () => {}).stdin as Socket
  input.on('error', () => {}).unref()
  watching.unref()
  // The rest of its process group is ended now, because the system may later reuse the id.
  child.once('exit', () => input.end())
}

// A backend starts its process itself and does not name it, so Node is asked to report each new one.
subscribe('child_process', (message) => {
  const { process: child } = message as { process: ChildProcess }
  if (isExternal.getStore()) child.once('spawn', () => watch(child))
})

/** No process that `start` starts outlives the host. */
export const tiedToHost = <Value>(start: () => Value): Value => isExternal.run(true, start)
