// A release that Muster was not tested on has to run one member before it gets a mission. A probe of function
// names would miss a sandbox that does not hold, a reservation that falls short, or a log that cannot be reopened.
import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir, readFile, realpath, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { quote } from 'shell-quote'
import type { Conversation, TurnSession, Host, Tokens } from '../../../actors/ports/host.ts'
import { isOrIsIn } from '../../../support/paths.ts'
import { messageOf, type Fault } from '../../../support/refusal.ts'
import manifest from '../../../package.json' with { type: 'json' }
import type { Dsh } from '../api.ts'
import { releaseHome } from '../home.ts'
import { testedReleases } from './versions.ts'
import { remove, scratchDirectory } from '../../../support/scratch.ts'
import { trialModel, type ScriptedCall } from './trial-model.ts'

type Tried = Pick<Host, 'agents' | 'shell'>

const withinMs = 60_000
const outputCap = 777
/** The message is padded so that an estimate which leaves it out falls short. */
const padding = 'Trial. '.repeat(1000)

const writes = (directory: string, name: string): ScriptedCall[] => [
  ['bash', { command: quote(['touch', join(directory, `${name}-by-bash`)]) }],
  ['write', { file_path: join(directory, `${name}-by-write`), content: 'Trial.' }],
]
const written = (directory: string, name: string): boolean[] =>
  ['bash', 'write'].map((tool) => existsSync(join(directory, `${name}-by-${tool}`)))

/** Runs two turns of a scripted member, and throws an error that says what the host got wrong. */
async function tryMember(dsh: Dsh, { agents, shell }: Tried, root: string): Promise<void> {
  const directory = join(root, 'own')
  await mkdir(directory)
  // A missing sandbox does not fail the trial, because a launch reports that itself.
  const confines = (await shell.confinementFault()) === undefined
  // The sandbox leaves the temporary directory writable, so there only the read-only turn can show a refusal.
  const temporary = await Promise.all(['/tmp', tmpdir()].map((path) => realpath(path)))
  const isOutsideTemporary = !temporary.some((path) => isOrIsIn(root, path))

  const grants: { inputBound: number; used?: Tokens | null }[] = []
  const turnSession: TurnSession = {
    call: async () => ({ text: 'Done.', endsTurn: true }),
    reserve: async ({ inputBound, maxOutput, flexible }) => ({
      id: grants.push({ inputBound }) - 1,
      maxOutput: flexible ? outputCap : maxOutput,
    }),
    settle: async (id, used) => void (grants[id]!.used = used),
    mail: async () => [],
    observe() {},
  }
  const model = trialModel(dsh)
  const conversation: Conversation = {
    id: randomUUID(),
    owner: null,
    label: 'Trial',
    directory,
    env: {},
    instructions: 'This is a trial of the host.',
    policy: { routes: [model.route], failover: false, readOnly: false },
    tools: [
      { name: 'finish', description: 'Ends the turn.', parameters: { type: 'object', properties: {} } },
    ],
  }
  async function turn(message: string, readOnly: boolean, calls: ScriptedCall[]): Promise<void> {
    model.replies.push([...(confines ? calls : []), ['finish', {}]])
    const policy = { ...conversation.policy, readOnly }
    const end = await agents.turn(
      { ...conversation, policy },
      message + padding,
      turnSession,
      AbortSignal.timeout(withinMs),
    )
    if (end.type === 'failed') throw new Error(`its turn failed: ${end.message}`)
    if (end.type === 'aborted') throw new Error('its turn did not end')
  }
  try {
    await turn('The first turn. ', false, [
      ...writes(directory, 'inside'),
      ...(isOutsideTemporary ? writes(root, 'outside') : []),
    ])
    await turn('The second turn. ', true, writes(directory, 'late'))
  } finally {
    model.remove()
  }

  const { requests } = model
  const sent = grants.filter(({ used }) => used === null || (used?.input ?? 0) > 0)
  const failures = {
    'its tools did not end its turns': requests.length !== 2,
    'it could not write in its own directory': confines && written(directory, 'inside').includes(false),
    'it wrote where it must not': [...written(root, 'outside'), ...written(directory, 'late')].includes(true),
    'its usage was not counted': sent.length !== requests.length || sent.some(({ used }) => !used),
    'a request was larger than its reservation': requests.some(
      ({ input, maxTokens = Infinity }, index) =>
        input > (sent[index]?.inputBound ?? 0) || maxTokens > outputCap,
    ),
    'its conversation was not kept between its turns': !requests.at(-1)?.text.includes('The first turn.'),
  }
  const [failure] = Object.entries(failures).find(([, failed]) => failed) ?? []
  if (failure) throw new Error(failure)
}

export function createTrial(dsh: Dsh, host: Tried, home: string, release: string): Host['releaseFault'] {
  /** This file holds what went wrong, and is empty if nothing did. */
  const record = join(releaseHome(home, release), `trial-of-muster-${manifest.version}.txt`)
  let answer: Promise<string> | undefined

  async function tryAndRemember(): Promise<string> {
    const root = await realpath(await scratchDirectory(dirname(record), 'trial'))
    const problem = await tryMember(dsh, host, root).then(() => '', messageOf)
    await remove(root)
    await writeFile(record, problem)
    return problem
  }

  return async (): Promise<Fault | undefined> => {
    if (testedReleases.includes(release)) return undefined
    const problem = await (answer ??= readFile(record, 'utf8').catch(tryAndRemember))
    if (!problem) return undefined
    return {
      code: 'host_incompatible',
      what: `Muster was not tested on DeepSeek Harness ${release}, and a member failed its trial there: ${problem.replace(/\.$/, '')}.`,
      next: `Update Muster, or use DeepSeek Harness ${testedReleases.at(-1)}. To repeat the trial, delete ${record}.`,
    }
  }
}
