// Connects to the host as Muster does, and runs the functions that its test sends (see rig.ts).
import { once } from 'node:events'
import { connect } from 'node:net'
import { createInterface } from 'node:readline'
import { plannerAccount } from '../../../actors/mission/planner-account.ts'
import { cliLinkOf, connectHost as connectWith } from '../../../adapters/dsh/index.ts'
import { musterHome } from '../../../app/home.ts'

export { inject } from '../../../adapters/dsh/index.ts'

const submit = {
  name: 'swarm_submit',
  description: 'Hand in the work.',
  parameters: { type: 'object', properties: { summary: { type: 'string' } }, required: ['summary'] },
}

/** Keeps a hard budget as the coordinator does, and notes all that it is told. */
function recordingSession({ budget = Infinity, mail = [] }) {
  const seen = { calls: [], grants: [], activity: [], spent: 0 }
  const cost = ({ inputBound, granted }) => inputBound + granted
  const turnSession = {
    async call(tool, args) {
      seen.calls.push({ tool, args })
      return args.summary
        ? { text: 'Submitted.', endsTurn: true }
        : { text: '[no_summary] Say more.', refused: true }
    },
    async reserve(request) {
      const granted = Math.min(request.maxOutput, budget - seen.spent - request.inputBound)
      if (granted < (request.flexible ? 200 : request.maxOutput)) return null
      return { id: seen.grants.push({ ...request, granted }) - 1, maxOutput: granted }
    },
    async settle(id, used) {
      seen.grants[id].used = used
      seen.spent += used ? used.input + used.cached + used.output : cost(seen.grants[id])
    },
    mail: async () => mail.shift() ?? [],
    observe: (activity) => seen.activity.push(activity),
  }
  return { turnSession, seen }
}

const connectHost = (ctx, options) =>
  connectWith(ctx, {
    home: musterHome(),
    settings: () => ({ allowUnconfined: false, passEnv: [], writablePaths: [], outageMinutes: 60 }),
    onPlannerWaiting() {},
    plannerAccount: () => plannerAccount({ tokens: 1e6, steps: 100 }),
    ...options,
  })

export async function apply(ctx, config) {
  const link = cliLinkOf(ctx)
  void link?.ready.then(() => link.started())
  const rig = { ctx, link, config, aborts: {}, notes: [], connectHost }
  try {
    rig.host = await connectHost(ctx)
  } catch (error) {
    rig.refusal = error.message
  }

  rig.turn = async ({ message, budget, mail, policy, ...conversation }) => {
    const { turnSession, seen } = recordingSession({ budget, mail })
    const abort = (rig.aborts[conversation.id] = new AbortController())
    const defaults = { owner: null, label: 'Ada', env: {}, instructions: 'Work well.', tools: [submit] }
    const whole = {
      ...defaults,
      ...conversation,
      policy: { routes: [], failover: true, readOnly: false, ...policy },
    }
    return { end: await rig.host.agents.turn(whole, message, turnSession, abort.signal), ...seen }
  }

  const owners = rig.host?.owners
  owners?.onUsage((conversation, route, used) => rig.notes.push({ conversation, route, used }))
  owners?.command({ name: 'agent-swarm', description: 'Start a mission', hint: 'goal' }, async (goal) =>
    goal ? { text: 'Planning.', prompt: `Plan: ${goal}` } : { text: 'No mission.' },
  )
  owners?.tool({ ...submit, name: 'swarm_launch' }, async (args, caller) => {
    rig.notes.push({ args, caller })
    if (args.member) {
      const release = owners.keepOpen(caller.conversation)
      void rig
        .turn({ ...args.member, owner: caller.conversation })
        .then(({ end }) => owners.wake(caller.conversation, `The member ${end.type}.`, 'read-only'))
        .then(release)
    }
    return { text: 'Launched.', endsTurn: true }
  })

  if (!process.env.RIG_PORT) return
  const socket = connect(Number(process.env.RIG_PORT), '127.0.0.1').unref()
  await once(socket, 'connect')
  socket.on('close', () => process.exit(1))
  createInterface(socket).on('line', async (line) => {
    const { id, source, input } = JSON.parse(line)
    await ctx.get('loader').await()
    const answer = await import(`data:text/javascript,export default ${encodeURIComponent(source)}`)
      .then(async (sent) => ({ value: await sent.default(rig, input) }))
      .catch((error) => ({ error: error.message }))
    socket.write(`${JSON.stringify({ id, ...answer })}\n`)
  })
}
