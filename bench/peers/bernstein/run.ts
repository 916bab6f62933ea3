// Installs Bernstein and runs a plan with it, on loopback and with none of the user's variables.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer, type AddressInfo, type Socket } from 'node:net'
import { delimiter, dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { cacheDirectory } from '../../../adapters/dsh/launcher/pinned.ts'
import { exclusively, root, step } from '../../../tools/dev/checkout.ts'
import { exec } from '../../measure.ts'

export const version = '3.23.0'

export interface Work {
  /** The command that does each task, by its name. */
  edits: Map<string, string>
  suite: string
  reviewSeconds: number
  /** How long Bernstein waits between looks at its tasks. It takes whole seconds. */
  tickSeconds: number
}

const prefix = join(cacheDirectory(), 'peers', `bernstein-${version}`)
const program = join(prefix, 'bin', 'bernstein')
/** It refuses to merge into the default branch. */
const branch = 'result'
const limitMs = 300_000

function python(): string {
  const recent = (name: string) =>
    spawnSync(name, ['-c', 'import sys; sys.exit(sys.version_info < (3, 12))']).status === 0
  const onPath = ['python3', 'python3.13', 'python3.12'].find(recent)
  if (onPath) return onPath
  const conda = join(cacheDirectory(), 'peers', 'python')
  if (!existsSync(conda)) step('sh', join(root, 'tools/conda.sh'), conda, 'python=3.13')
  return join(conda, 'bin', 'python3')
}

export function install(): void {
  const whole = join(prefix, 'installed')
  exclusively(() => {
    if (existsSync(whole)) return
    console.error(`Installing Bernstein ${version} into ${prefix}. This happens once.`)
    step(python(), '-m', 'venv', '--clear', prefix)
    const flags = ['--quiet', '--disable-pip-version-check', '--only-binary=:all:']
    step(join(prefix, 'bin', 'pip'), 'install', ...flags, `bernstein==${version}`)
    writeFileSync(whole, '')
  })
}

/** Bernstein gives tasks of one role to an agent in pairs, so each task has a role of its own. */
const roles =
  'backend frontend qa devops security architect analyst ml-engineer prompt-engineer retrieval resolver ci-fixer'.split(
    ' ',
  )

// Completion signals run four at a time, where quality gates run in turn.
const planOf = ({ edits, suite }: Work) => ({
  name: 'Write files',
  stages: [
    {
      name: 'All',
      steps: [...edits.keys()].map((title, at) => ({
        title,
        role: roles[at],
        completion_signals: [
          { type: 'test_passes', command: `${suite} && echo checked >> "$HOME/log"` },
          { type: 'llm_judge', value: 'It does what the task asks.' },
        ],
      })),
    },
  ],
})

const settingsOf = ({ edits, tickSeconds }: Work) => ({
  goal: 'Write files',
  cli: 'generic',
  model: 'scripted',
  max_agents: edits.size,
  // It starts only two agents in 10 s for each provider, and has no setting for that.
  role_model_policy: Object.fromEntries(
    roles.map((role, at) => [role, { provider: `scripted-${at}`, model: 'scripted' }]),
  ),
  judge_provider: 'scripted-judge',
  judge_model: 'scripted',
  internal_llm_provider: 'scripted-manager',
  evolution_enabled: false,
  orchestration: { test_followup: false },
  tuning: { orchestrator: { tick_interval_s: tickSeconds } },
})

function writeFiles(directory: string, files: Record<string, string>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true })
    writeFileSync(join(directory, name), content, { mode: 0o755 })
  }
}

function makeHome(home: string, work: Work, port: number): void {
  const { edits, reviewSeconds } = work
  const answer = (reply: object) => `echo '${JSON.stringify(reply)}'`
  const source = (name: string) => readFileSync(join(import.meta.dirname, name), 'utf8')
  const verdict = answer({ verdict: 'accept', confidence: 1, feedback: 'Read.' })
  const files = {
    ...Object.fromEntries([...edits].map(([task, edit]) => [`work/${task}`, edit])),
    // It looks for the first name, and runs the second.
    'bin/generic': source('agent.sh'),
    'bin/generic-cli': source('agent.sh'),
    'bin/scripted-judge': `#!/bin/sh\nsleep ${reviewSeconds}; echo reviewed >> "$HOME/log"; ${verdict}`,
    'bin/scripted-manager': `#!/bin/sh\n${answer({ reasoning: 'Fine.', corrections: [] })}`,
    'python/sitecustomize.py': source('sitecustomize.py'),
    '.gitconfig': '[user]\nname = Bench\nemail = bench@example.com\n',
    // Without a fresh copy of this catalog, it clones one from GitHub. No setting turns that off.
    '.bernstein/catalogs/.agency.synced': '',
    '.bernstein/catalogs/agency/agents.lock': '{}',
    lifeline: String(port),
    'plan.yaml': JSON.stringify(planOf(work)),
  }
  writeFiles(home, files)
}

/** Holds the connections of sitecustomize.py, which send nothing. It is also the proxy, and forwards nothing. */
async function listen() {
  const sockets = new Set<Socket>()
  const requests: string[] = []
  const server = createServer((socket) => {
    sockets.add(socket)
    socket.on('error', () => {})
    socket.once('data', (data) => {
      requests.push(String(data).split('\r')[0]!)
      socket.destroy()
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  /** Resolves once every process that connected has gone. */
  async function close() {
    server.close()
    for (const socket of sockets) socket.end()
    await once(server, 'close')
  }
  return { port: (server.address() as AddressInfo).port, requests, close }
}

async function freePort(): Promise<number> {
  const { port, close } = await listen()
  await close()
  return port
}

function environment(home: string, port: number, proxyPort: number): NodeJS.ProcessEnv {
  const proxy = `http://127.0.0.1:${proxyPort}`
  return {
    HOME: home,
    PATH: [join(home, 'bin'), dirname(program), '/usr/bin', '/bin'].join(delimiter),
    LANG: 'C.UTF-8',
    PYTHONPATH: join(home, 'python'),
    DO_NOT_TRACK: '1',
    BERNSTEIN_TELEMETRY: '0',
    BERNSTEIN_UPDATE_CHECK: '0',
    BERNSTEIN_SERVER_URL: `http://127.0.0.1:${port}`,
    BERNSTEIN_QUIESCENCE_SETTLE_S: '0',
    GIT_ALLOW_PROTOCOL: 'file',
    http_proxy: proxy,
    https_proxy: proxy,
    no_proxy: '127.0.0.1',
  }
}

const linesOf = (path: string): string[] => (existsSync(path) ? readFileSync(path, 'utf8').split('\n') : [])

/** Whether every task has been checked, reviewed and merged. */
function isDone(cwd: string, home: string, { edits }: Work): boolean {
  const events = linesOf(join(home, 'log'))
  const reflog = linesOf(join(cwd, '.git/logs/refs/heads', branch))
  return [
    events.filter((line) => line === 'checked'),
    events.filter((line) => line === 'reviewed'),
    reflog.filter((line) => line.includes('\tcommit (merge)')),
  ].every(({ length }) => length >= edits.size)
}

/**
 * Merges the work into a new branch of the repository `cwd`, and returns the time from the start of
 * the command to the last merge, in ms. The command itself returns earlier, even with `--wait`.
 */
export async function runBernstein(cwd: string, home: string, work: Work): Promise<number> {
  const lifeline = await listen()
  try {
    const port = await freePort()
    const env = environment(home, port, lifeline.port)
    makeHome(home, work, lifeline.port)
    writeFiles(cwd, {
      'bernstein.yaml': JSON.stringify(settingsOf(work)),
      // Or it would open pull requests. This release accepts `--merge direct` but does not pass it on.
      '.sdd/runtime/run_config.json': JSON.stringify({ merge_strategy: 'direct' }),
    })
    await exec('git', ['switch', '-qc', branch], { cwd, env })
    const flags = [
      '--cli=generic',
      '--model=scripted',
      `--port=${port}`,
      '--allow-network=127.0.0.1',
      '--auto-approve',
    ]
    const output = openSync(join(home, 'output'), 'w')
    const start = performance.now()
    // In a group of its own, since sitecustomize.py ends the whole group.
    const child = spawn(program, ['run', join(home, 'plan.yaml'), ...flags], {
      cwd,
      env,
      detached: true,
      stdio: ['ignore', output, output],
    })
    closeSync(output)
    await once(child, 'spawn')
    for (;;) {
      const ms = performance.now() - start
      if (lifeline.requests.length > 0)
        throw new Error(`Bernstein tried to leave loopback: ${lifeline.requests.join(', ')}`)
      if (isDone(cwd, home, work)) return ms
      if (child.exitCode || child.signalCode || ms > limitMs) {
        const logs = [join(home, 'output'), join(cwd, '.sdd/runtime/spawner.log')]
        throw new Error(
          ['Bernstein did not finish.', ...logs.flatMap((log) => linesOf(log).slice(-20))].join('\n'),
        )
      }
      await setTimeout(50)
    }
  } finally {
    await lifeline.close()
  }
}
