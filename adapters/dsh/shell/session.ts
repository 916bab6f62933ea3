// One sandbox for all commands of an agent. What a command starts in the background goes on until the session is
// closed, and a later command can see it and end it, also where a sandbox has process ids of its own.
import { randomBytes } from 'node:crypto'
import type { CommandEnd } from '../../../actors/ports/host.ts'
import { lines, tail } from '../../../support/text.ts'
import type { Context } from '../api.ts'
import type { Output } from './output.ts'
import { assignments, loggedAbove, type Limits, type Script } from './single-command.ts'
import { killMarked, stopWhenDue, supervise, type Launch, type Supervised } from './supervisor.ts'

/**
 * Reads a command as words that end in NUL: its directory, its line, its variables and an empty word. The command's
 * output ends with the mark `$0` and its exit code. The next word says whether it has ended, or must be stopped.
 */
const loop = `
exec 2>/dev/null
set -m
next() { LC_ALL=C IFS= read -r -d '' _word; }
_groups=
while next; do
  _words=()
  while [ -n "$_word" ]; do _words+=("$_word"); next || break 2; done
  _marker=MUSTER_COMMAND_$$_$((_count += 1))=1
  {
    trap : HUP INT TERM
    (cd -- "\${_words[0]}" && exec env "$_marker" "\${_words[@]:2}" "$BASH" --norc -c "\${_words[1]}") 2>&1
    printf '%s%3d' "$0" $?
  } </dev/null &
  _job=$!
  next
  if [ "$_word" != ended ]; then
    kill -KILL -- "-$_job"
    ${killMarked('$_marker')}
  fi
  wait "$_job"
  [ "$_word" = ended ] || printf '%s---' "$0"
  _groups=$(for _group in $_groups "-$_job"; do kill -0 -- "$_group" && echo "$_group"; done)
done
[ -z "$_groups" ] || kill -KILL -- $_groups`

const stopped = '---'
/** A loop that does not stop a command within this time is closed. */
const stopMs = 2000
const meanwhileChars = 2000

export class ShellSession {
  readonly #mark = Buffer.from(`\x1e${randomBytes(12).toString('hex')}`)
  readonly #newOutput: () => Output
  #child: Supervised | undefined
  /** Between two commands, it takes what background processes print. */
  #output: Output
  /** The end of a chunk, if it may be the start of a mark. */
  #held: Buffer = Buffer.alloc(0)
  #onMark: (code: string) => void = () => {}

  constructor(newOutput: () => Output) {
    this.#newOutput = newOutput
    this.#output = newOutput()
  }

  /** False before it starts, and after a command has killed it. */
  get isOpen(): boolean {
    return this.#child !== undefined
  }

  get argv(): string[] {
    return ['bash', '--norc', '-c', loop, this.#mark.toString()]
  }

  start(ctx: Context, launch: Launch): void {
    const child = (this.#child = supervise(ctx, launch, null))
    child.stdout.on('data', (chunk: Buffer) => this.#read(chunk))
    const forget = () => this.#child === child && (this.#child = undefined)
    child.ended.then(forget, forget)
  }

  /** One command at a time. */
  async run(script: Script, cwd: string, limits: Limits, signal: AbortSignal): Promise<CommandEnd> {
    const child = this.#child!
    const send = (...words: string[]) => child.stdin.write(words.map((word) => `${word}\0`).join(''))
    const marked = Promise.withResolvers<number | null>()
    let overdue: NodeJS.Timeout | undefined
    const limit = stopWhenDue(limits.timeoutMs, signal, () => {
      send('stop')
      overdue = setTimeout(() => void child.close().catch(() => {}), stopMs)
    })
    this.#onMark = (code) => {
      if (overdue && code !== stopped) return
      if (!overdue) send('ended')
      limit.undo()
      marked.resolve(Number(code))
    }
    const meanwhile = this.#takeOutput(Infinity).output.trim()
    send(cwd, script.line, ...assignments(script), '')
    const exitCode = await Promise.race([marked.promise, child.ended]).finally(limit.undo)
    clearTimeout(overdue)
    const how = limit.endOf(exitCode)
    const end = { ...how, ...this.#takeOutput(loggedAbove(limits, how.exitCode)) }
    if (!this.isOpen && end.exitCode && !end.output) child.refuseIfSandboxFailed()
    if (!meanwhile) return end
    const earlier = `[Printed in the background before this command:]\n${tail(meanwhile, meanwhileChars)}`
    return { ...end, output: lines(end.output.trimEnd(), earlier) }
  }

  #takeOutput(loggedAboveBytes: number) {
    const taken = this.#output.end(loggedAboveBytes)
    this.#output = this.#newOutput()
    return taken
  }

  async close(): Promise<void> {
    await this.#child?.close().catch(() => {})
    this.#output.end(Infinity)
  }

  #read(chunk: Buffer): void {
    const whole = this.#mark.length + stopped.length
    let rest = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk
    for (let at; (at = rest.indexOf(this.#mark)) >= 0 && at + whole <= rest.length;) {
      this.#output.write(rest.subarray(0, at))
      this.#onMark(rest.toString('latin1', at + this.#mark.length, at + whole))
      rest = rest.subarray(at + whole)
    }
    const begun = rest.lastIndexOf(this.#mark[0]!)
    const cut = begun >= 0 && begun > rest.length - whole ? begun : rest.length
    this.#output.write(rest.subarray(0, cut))
    this.#held = rest.subarray(cut)
  }
}
