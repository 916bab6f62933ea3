// Temporal's development server on loopback, for tests and benchmarks.
import { spawn, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Connection } from '@temporalio/client'
import { freePort } from '../support/free-port.ts'
import { temporal } from './programs.ts'

/** Its state lies in `directory`, so that it outlives a restart. */
export async function startTemporal(directory: string) {
  const port = await freePort()
  const address = `127.0.0.1:${port}`
  const args = [
    ['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)],
    ['--db-filename', join(directory, 'temporal.db'), '--log-level', 'never'],
    ['--sqlite-pragma', 'journal_mode=WAL', '--sqlite-pragma', 'synchronous=OFF'],
  ].flat()
  let running: { child: ChildProcess; exited: Promise<unknown> }

  async function start(): Promise<void> {
    const child = spawn(temporal(), args, { stdio: ['ignore', 'ignore', 'inherit'] })
    running = { child, exited: once(child, 'exit') }
    const answers = async () => {
      const connection = Connection.lazy({ address, interceptors: [] })
      return connection.workflowService
        .describeNamespace({ namespace: 'default' })
        .then(Boolean, () => false)
        .finally(() => connection.close())
    }
    while (!(await answers())) {
      if (child.exitCode !== null) throw new Error(`Temporal's server ended with code ${child.exitCode}.`)
      await sleep(100)
    }
  }

  await start()
  return {
    address,
    /** With these, no setting of the developer's own can lead to another server. */
    env: {
      ...Object.fromEntries(
        Object.keys(process.env).flatMap((name) => (name.startsWith('TEMPORAL_') ? [[name, undefined]] : [])),
      ),
      TEMPORAL_ADDRESS: address,
      TEMPORAL_CONFIG_FILE: join(directory, 'no-temporal.toml'),
    },
    start,
    async kill(): Promise<void> {
      running.child.kill('SIGKILL')
      await running.exited
    },
  }
}
