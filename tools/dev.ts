// The commands of ./dev. It runs before anything is installed, so it imports no package.
import { join } from 'node:path'
import { Refusal } from '../support/refusal.ts'
import { build, install, pack, root } from './dev/checkout.ts'
import { check, test } from './dev/test.ts'

const usage = `Usage: ./dev COMMAND

  demo [--web]     Run a whole mission on a sample project
  test [FILTER]    Run every check and test, or only the matching tests
  check            Check format, lint, types, dead code and import rules
  bench [--json]   Run the benchmarks
  live             Try Muster with a real model
  rough [COUNT]    Run many missions on a scripted model that stumbles
  pack DIR         Write the installable tarball into DIR
  muster ARGS      Run the built CLI in the current directory
  relay COMMAND    Answer a host's model requests from a terminal
  setup            Install both hosts and all else that the tests need, ahead of running them`

/** Becomes the program, so that signals, the exit code and the process id are its own. */
function become(program: string, args: string[]): void {
  process.execve?.(process.execPath, [process.execPath, join(root, program), ...args], process.env)
  throw new Error('./dev needs a POSIX system.')
}

const built = (program: string) => (args: string[]) => {
  build()
  become(program, args)
}

const commands: Record<string, (args: string[]) => void | Promise<void>> = {
  demo: built('tools/demo.ts'),
  bench: built('bench/main.ts'),
  live: built('tools/live.ts'),
  rough: built('tools/rough.ts'),
  muster: built('dist/muster.js'),
  relay: (args) => become('tools/relay.ts', args),
  pack: ([directory = '']) => console.log(pack(directory)),
  check() {
    process.exitCode = check() > 0 ? 1 : 0
  },
  test(words) {
    const { passed, failed } = test(words.join(' '))
    console.log(`${passed} passed, ${failed} failed`)
    process.exitCode = failed > 0 ? 1 : 0
  },
  async setup() {
    const { pinnedHost } = await import('../adapters/dsh/launcher/pinned.ts')
    const { currentHost } = await import('./hosts.ts')
    const { bubblewrap, chromium, packageManagers, temporal } = await import('./programs.ts')
    const programs = [
      currentHost(),
      await pinnedHost(console.error),
      bubblewrap(),
      temporal(),
      chromium(),
      ...packageManagers(),
    ]
    console.error(programs.filter(Boolean).join('\n'))
  },
}

const [name = '', ...args] = process.argv.slice(2)
if (['help', '--help', '-h'].includes(name)) {
  console.log(usage)
} else if (!Object.hasOwn(commands, name) || (name === 'pack' && args.length !== 1)) {
  console.error(usage)
  process.exitCode = 2
} else {
  try {
    install()
    await commands[name]?.(args)
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
    console.error(error.message)
    process.exitCode = 1
  }
}
