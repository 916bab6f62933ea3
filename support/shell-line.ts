// Reads a check's shell line far enough to tell what it runs, and whether it can fail.
import { parse } from 'shell-quote'

export interface SimpleCommand {
  words: string[]
  /** The operator that follows it. A line break reads as `;`. */
  joint: string
  /** It reads a file or a here-document. */
  fed: boolean
}

const blank = (): SimpleCommand => ({ words: [], joint: ';', fed: false })

export function commandsOf(line: string): SimpleCommand[] {
  // The parser throws on some forms of `${…}`, and takes a line break for a space.
  const plain = line
    .replaceAll('${', '$')
    .replace(/\\\r?\n/g, ' ')
    .replace(/\r?\n/g, '\n;')
  const commands = [blank()]
  let redirected = false
  for (const token of parse(plain, (name) => `$${name}`)) {
    const command = commands.at(-1)!
    if (typeof token === 'string' || 'pattern' in token) {
      if (!redirected) command.words.push(typeof token === 'string' ? token : token.pattern)
      redirected = false
    } else if ('op' in token && /[<>]/.test(token.op)) {
      if (/^[12]$/.test(command.words.at(-1) ?? '')) command.words.pop()
      command.fed ||= token.op.startsWith('<')
      redirected = true
    } else if ('op' in token && command.words.length > 0) {
      command.joint = token.op
      commands.push(blank())
    }
  }
  return commands.filter(({ words }) => words.length > 0)
}

const idle =
  /^(true|:|exit( 0)?|pwd|date|whoami|cd \.|git (status|log|diff --stat)( -\S+)*|(test|\[) (1|true|(\w+) (=|==|-eq) \7)( \])?|(ls|tail|head|cat|sort|wc|uniq)( -\S+| \d+| \.)*|(echo|printf|sleep|tee)( .*)?|(node|npm|python3?|git|go|cargo) (-[vV]|--version|version))$/s
const idleCode = /^(0|pass|(sys\.|process\.)?exit\(0?\)|(console\.log|print)\((['"])[^'"]*\4\))?;?$/

function mayFail({ words: [path = '', ...rest], fed }: SimpleCommand): boolean {
  const program = path.replace(/^(\/usr)?\/bin\//, '')
  const [flag, code = ''] = rest
  if (/^(ba|z|da)?sh$/.test(program) && flag === '-c') return !cannotFail(code)
  if (/^(node|python3?)$/.test(program) && (flag === '-e' || flag === '-c'))
    return !idleCode.test(code.trim())
  return fed || !idle.test([program, ...rest].join(' '))
}

/** With any of these, the last list alone no longer gives the exit code. */
const intricate =
  /^(set|exec|trap|source|\.|eval|return|if|for|while|until|case|function|[{}]|exit (?!0$).+)( |$)/

/** Whether a line exits 0 whatever the code does. In doubt, it can fail. */
export function cannotFail(line: string): boolean {
  const commands = commandsOf(line)
  const isIntricate = ({ words, joint }: SimpleCommand) => intricate.test(words.join(' ')) || joint === ')'
  // A subshell or a loop is one command to the `|| true` that follows it.
  const excused = /\|\|\s*(true|:)\s*;?$/.test(line) && !/[\n;]|\b(exit|set)\b/.test(line)
  if (commands.some(isIntricate) || /<<|\$\{\w+:?\?/.test(line)) return excused
  let canFail = false
  let before = ';'
  for (const command of commands) {
    // A pipeline ends as its last command does.
    if (command.joint === '|' || command.joint === '|&') continue
    const own = command.joint !== '&' && mayFail(command)
    const early = command.words[0] === 'exit' && command !== commands.at(-1)
    if (early) return false
    canFail =
      before === '&&' && command.joint !== '&' ? canFail || own : before === '||' ? canFail && own : own
    before = command.joint
  }
  return !canFail
}
