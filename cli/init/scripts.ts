// The checks that a project has written down itself: package scripts and make targets.
import { join } from 'node:path'
import { readDocument } from '../../app/read-document.ts'
import { cannotFail, commandsOf } from '../../support/shell-line.ts'
import type { FoundCheck, Purpose, TopFolder } from './top-folder.ts'

/** Shell text, by the name of its script or target. */
type Scripts = ReadonlyMap<string, string>

/** For each purpose the first usable name is taken. `check` is one thing to npm's users and another to make's. */
const namesFor = (check: Purpose): [Purpose, string[]][] =>
  (
    [
      ['format', 'format:check format-check fmt:check fmt-check check:format check-format prettier:check'],
      ['lint', 'lint lint:check lint-check lint:ci'],
      ['types', 'typecheck type-check check-types check:types types:check test:types tsc mypy'],
      ['test', 'test tests test:ci test:run test:unit'],
    ] as const
  ).map(([purpose, names]) => [purpose, [...names.split(' '), ...(purpose === check ? ['check'] : [])]])

const runner = /^(npm|pnpm|yarn|bun|npm-run-all|run-[sp]|concurrently|make)$/

/** A command that waits for a person, changes files, or stands in for tests that do not exist. */
const unfit = [
  / --(watch|watchAll|fix|write|apply|ui|in-place|updateSnapshot)(=true)?( |$)(?!false)/,
  /\b(nodemon|ptw|watchexec|cypress open|(vitest|cargo) (watch|dev))\b/,
  /\b(tsc|prettier|vitest|mocha|gofmt|gofumpt|goimports)\b.* -w( |$)/,
  /\b(jest|vitest)\b.* -u( |$)/,
  /(^|run |-m )(black|isort|ruff format|cargo fmt|go fmt)\b(?!.*--(check|diff))/,
  /^ng test\b(?!.*(--no-watch|--watch[= ]false))/,
  /no tests? specified/i,
]

/** The commands of a script, and of all that it runs. */
function commandsReached(scripts: Scripts, name: string): string[] {
  const names = new Set([name])
  const reached: string[] = []
  for (const each of names)
    for (const { words } of [`pre${each}`, each, `post${each}`].flatMap((part) =>
      commandsOf(scripts.get(part) ?? ''),
    )) {
      reached.push(words.join(' '))
      if (!runner.test(words[0]!)) continue
      const isCalled = (script: string) =>
        words.some(
          (word) => word === script || (word.includes(':*') && script.startsWith(word.split('*')[0]!)),
        )
      for (const script of [...scripts.keys()].filter(isCalled)) names.add(script)
    }
  return reached
}

function checksAmong(scripts: Scripts, check: Purpose, source: string, commandOf: (name: string) => string) {
  const isUsable = (name: string) =>
    !cannotFail(scripts.get(name) ?? 'true') &&
    !commandsReached(scripts, name).some((command) => unfit.some((pattern) => pattern.test(command)))
  return namesFor(check).flatMap(([purpose, names]) => {
    const name = names.find(isUsable)
    return name === undefined
      ? []
      : [{ command: commandOf(name), purpose, source, runs: commandsReached(scripts, name) }]
  })
}

const lockfiles = { pnpm: 'pnpm-{lock,workspace}.yaml', yarn: 'yarn.lock', bun: 'bun.lock{,b}' }

export async function packageChecks(top: TopFolder): Promise<FoundCheck[]> {
  if (!top.find('package.json')) return []
  const manifest = Object(await readDocument(join(top.root, 'package.json'))) as Record<string, unknown>
  const scripts = Object.entries(Object(manifest.scripts) as object).filter(
    ([, text]) => typeof text === 'string',
  )
  const manager =
    /^(npm|pnpm|yarn|bun)@/.exec(String(manifest.packageManager))?.[1] ??
    Object.entries(lockfiles).find(([, pattern]) => top.find(pattern))?.[0] ??
    'npm'
  // "bun test" is Bun's own runner, and not the script.
  return checksAmong(new Map<string, string>(scripts), 'types', 'package.json', (name) =>
    name === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${name}`,
  )
}

export function makeChecks(top: TopFolder): FoundCheck[] {
  const file = top.find(['GNUmakefile', 'Makefile', 'makefile'])
  if (file === undefined) return []
  const text = top.text(file).replaceAll('\\\n', ' ')
  const targets = new Map<string, string>()
  for (const [, names, rest, recipe] of text.matchAll(/^(\w[\w./ -]*)::?(?![:=])(.*)((?:\n+[\t#].*)*)/gm)) {
    const [needs = '', ...inline] = rest!.replace(/#.*/, '').split(';')
    if (needs.includes('=')) continue // It sets a variable for the target.
    const steps = [needs.trim() && `make ${needs}`, inline.join(';'), ...recipe!.split('\n')]
      .map((step) =>
        step
          .replace(/^\s*[@+]*/, '')
          .replace(/\$[({]MAKE[)}]/g, 'make')
          .replace(/^-(.*)/, '$1 || true'),
      )
      .filter((step) => step !== '' && !step.startsWith('#'))
    // Make fails when any step does, so a step that cannot fail is of no interest.
    const script = steps.filter((step) => !cannotFail(step)).join('\n')
    for (const name of names!.trim().split(/ +/)) targets.set(name, `${targets.get(name) ?? ''}\n${script}`)
  }
  return checksAmong(targets, 'test', file, (name) => `make ${name}`)
}
