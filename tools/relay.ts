// Lets someone play the model from a terminal, one command at a time.
import { join, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { Command, InvalidArgumentError } from 'commander'
import { cacheDirectory } from '../adapters/dsh/launcher/pinned.ts'
import { messageOf, Refusal, refusal } from '../support/refusal.ts'
import { send, serve } from './relay/link.ts'
import { bash, call, say, type Reply } from './scripted-model.ts'

interface Flags {
  conversation?: string
  full?: boolean
  wait: number
  text?: string
  bash?: string
  next?: boolean
}

const socket = resolve(process.env.MUSTER_RELAY || join(cacheDirectory(), 'relay.sock'))

const examples = `
Examples:
  ./dev relay reply r1 --text 'The work is done.'
  ./dev relay reply r2 --bash 'npm test' --next
  ./dev relay reply r3 read '{"file_path": "a.js"}' read '{"file_path": "b.js"}'
  ./dev relay reply r4 write - < arguments.json`

function seconds(value: string): number {
  if (/^\d{1,6}(\.\d+)?$/.test(value)) return Number(value)
  throw new InvalidArgumentError('Give a number of seconds.')
}

const badReply = (what: string): Refusal =>
  refusal('bad_reply', what, 'The request still waits: see "./dev relay reply --help" and answer again.')

async function repliesOf(words: string[], flags: Flags): Promise<Reply[]> {
  const dashes = [...words, flags.text, flags.bash].filter((word) => word === '-').length
  if (dashes > 1) throw badReply('Only one value can come from stdin.')
  const stdin = dashes > 0 ? await text(process.stdin) : ''
  const value = (word: string): string => (word === '-' ? stdin : word)

  const replies = [flags.text && say(value(flags.text)), flags.bash && bash(value(flags.bash))].filter(
    (r) => !!r,
  )
  for (let index = 0; index < words.length; index += 2) {
    const [tool = '', args = ''] = words.slice(index)
    try {
      replies.push(call(tool, JSON.parse(value(args))))
    } catch (error) {
      throw badReply(`The arguments of ${tool} are not JSON: ${messageOf(error)}.`)
    }
  }
  if (replies.length === 0) throw badReply('The reply has neither text nor a tool call.')
  return replies
}

const next = async ({ conversation, full, wait }: Flags): Promise<void> =>
  console.log(await send(socket, { do: 'next', conversation, full, waitSeconds: wait }))

const program = new Command('./dev relay').description(
  "Answer a host's model requests from a terminal. To run a second relay, set MUSTER_RELAY to a socket path.",
)

const waitingCommand = (usage: string): Command =>
  program
    .command(usage)
    .option('--conversation <name>', 'wait only for this conversation, such as c2')
    .option('--wait <seconds>', 'how long to wait', seconds, 90)
    .option('--full', 'show the whole request, and not only what is new')

program
  .command('serve')
  .description('run the relay, and print the environment for the host')
  .action(async () => {
    const env = Object.entries(await serve(socket))
    console.log(env.map(([name, value]) => `export ${name}=${value}`).join('\n'))
  })

waitingCommand('next').description('wait for a request, and show what is new in it').action(next)

waitingCommand('reply <id> [tool-and-json...]')
  .description('answer a request with text, tool calls or both; "-" reads a value from stdin')
  .option('--text <text>', 'say this')
  .option('--bash <command>', 'call the bash tool')
  .option('--next', 'then wait for the next request')
  .addHelpText('after', examples)
  .action(async (id: string, words: string[], flags: Flags) => {
    console.log(await send(socket, { do: 'reply', id, replies: await repliesOf(words, flags) }))
    if (flags.next) await next(flags)
  })

program
  .command('summary')
  .description('count the requests, and list the refused calls')
  .action(async () => console.log(await send(socket, { do: 'summary' })))

program
  .command('stop')
  .description('print the summary, and end the relay')
  .action(async () => console.log(await send(socket, { do: 'stop' })))

try {
  await program.parseAsync()
} catch (error) {
  if (!(error instanceof Refusal)) throw error
  console.error(error.message)
  process.exitCode = 1
}
