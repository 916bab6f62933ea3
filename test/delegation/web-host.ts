// The stock web profile with Muster in it, used as a browser uses it. Only the model is scripted.
import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { afterAll } from 'vitest'
import { freePort } from '../../support/free-port.ts'
import { viewRuns } from '../../actors/view/runs.ts'
import { openStore } from '../../persistence/store.ts'
import { call, say, startModel } from '../../tools/scripted-model.ts'
import { connectWeb, webArgs } from '../../tools/web-host.ts'
import { expectAudited } from '../support/audit.ts'
import { dsh, hostEnv, isPinned } from '../support/host.ts'
import { cli, launch } from '../support/project.ts'
import { writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'

export const plugin = pathToFileURL(join(cli, '../plugin.js')).href

export async function until(look) {
  for (;;) {
    const found = await look()
    if (found) return found
    await sleep(20)
  }
}

export const review = (verdict = 'pass') => ({ verdict, summary: 'Looked.', findings: [], verification: [] })
export const result = (value) => call('structured_output', value)
export const textOf = ({ messages }) => messages.map(({ content }) => content).join('\n')
export const idIn = (text) => /Run (d-\w+)/.exec(text)[1]

/** The folder, in the DSH home, where the paths in a preset's rows start. */
export const folderOfPreset = (id) => (isPinned ? `.agent-presets/${id}` : 'profiles/web')

/**
 * `files` go into the DSH home; `rows` are further plugin rows; `presets` are lists of rows, by their id;
 * `prepare` runs before the first start. With `config` false, the caller adds Muster's row.
 */
export async function webHost(
  config,
  { rows = [], files = {}, presets = {}, prepare = async () => {} } = {},
) {
  const talks = new Map()
  const model = await startModel((request) => {
    const own = talks.get(request.session)
    if (own) return own.answer(request)
    const talk = [...talks.values()].findLast(({ directory }) => request.raw.includes(directory))
    talk.delegates.push(request)
    return talk.script(request)
  })
  const env = hostEnv(model)
  const home = env.DSH_HOME
  const put = (name, content) =>
    writeFiles(home, { [name]: typeof content === 'string' ? content : JSON.stringify(content) })
  const inserted = [...(config === false ? [] : [{ id: 'muster', name: plugin, config }]), ...rows]
  for (const [id, plugins] of Object.entries(presets))
    if (isPinned) put(`${folderOfPreset(id)}/agent.cordis.yml`, plugins)
    else inserted.push({ id: `preset-${id}`, name: '@deepseek-ai/dsh-agent-preset', config: { id, plugins } })
  put('patch.yml', [{ insert: inserted }])
  for (const [name, content] of Object.entries(files)) put(name, content)

  let host, web
  const log = () => host.output.stdout + host.output.stderr

  async function start() {
    const port = await freePort()
    const args = ['--profile', 'web', '--patch', join(home, 'patch.yml'), ...webArgs(port)]
    host = launch([dsh, ...args], { env, cwd: scratch() })
    web = await connectWeb(port, () => {
      if (host.child.exitCode !== null) throw new Error(`The host has ended. ${log()}`)
      return log()
    })
  }

  const kill = async () => (host.child.kill('SIGKILL'), host.ended)
  afterAll(async () => {
    await kill()
    await model.close()
    expectAudited(join(home, 'muster'))
  })
  await prepare(env, put)
  await start()

  /** A new conversation. `script` answers for every agent that it delegates to. */
  async function talk(script = () => say('Done.'), { directory = scratch(), ...options } = {}) {
    const sessionId = await web.converse(directory, options)
    const moves = []
    const self = {
      id: sessionId,
      directory,
      script,
      /** The requests of the conversation itself, and those of its delegates. */
      requests: [],
      delegates: [],
      answer(request) {
        self.requests.push(request)
        return [...moves].map((move) => move(request)).find(Boolean) ?? say('Noted.')
      },
      /** Has the model give these replies, and resolves with the request that follows them. */
      async reply(...replies) {
        const mark = `Go on (${randomUUID()}).`
        const next = Promise.withResolvers()
        moves.push((request) => {
          if (!textOf(request).includes(mark)) return undefined
          if (replies.length > 0) return replies.splice(0)
          return void next.resolve(request)
        })
        await web.prompt(sessionId, mark)
        return next.promise
      },
      legion: async (args, name = 'legion') => (await self.reply(call(name, args))).lastResult,
      tool: async (name = 'legion') => (await self.reply()).toolSpecs.find((tool) => tool.name === name),
      /** The first message from Muster that matches. */
      hears: (pattern) =>
        until(
          () =>
            self.requests
              .at(-1)
              ?.messages.find(({ role, content }) => role === 'user' && pattern.test(content))?.content,
        ),
      command: (line) => web.command(sessionId, line),
      cancel: () => web.cancel(sessionId),
      muster: (...args) => launch([cli, ...args], { env, cwd: directory }).ended,
      /** Its runs as they are on disk, newest first. */
      runs() {
        const store = openStore(join(home, 'muster'))
        try {
          return viewRuns(store, { root: directory })
        } finally {
          store.close()
        }
      },
    }
    talks.set(sessionId, self)
    return self
  }

  return { env, model, put, start, kill, talk, log }
}
