// Which of the user's variables a command gets, and where they point.
import { hash } from 'node:crypto'
import { existsSync, lstatSync, mkdirSync, readdirSync, statSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { basename, delimiter, isAbsolute, join, resolve } from 'node:path'
import type { WorkspaceFolders } from '../../../actors/ports/host.ts'
import { providerKey } from '../../../schemas/settings.ts'
import { isOrIsIn } from '../../../support/paths.ts'
import type { Context } from '../api.ts'
import { providerKeyNames } from '../requests/routes.ts'

type Variables = Record<string, string | undefined>

/** The host's own rule. */
const secretName = /KEY|PASSWORD|SECRET|TOKEN/i

/**
 * An inherited NODE_TEST_CONTEXT lets `node --test` pass without running anything, and a hook's GIT_DIR would
 * point Git at the user's repository. NO_COLOR and TERM stay as they are, because tests of colours read them.
 */
export const overrides: Variables = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  NODE_TEST_CONTEXT: undefined,
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
}

/** Nobody watches or answers in a workspace. Yarn alone takes CI to mean that no dependency may be added. */
export const unattended = {
  CI: 'true',
  GIT_TERMINAL_PROMPT: '0',
  GIT_EDITOR: 'true',
  YARN_ENABLE_IMMUTABLE_INSTALLS: 'false',
}

/**
 * Sorts the host's variables. Secrets are withheld, and so is what the host has loaded from a project's `.env`,
 * unless `passEnv` names them. A model provider's key is withheld under any name.
 */
export function userVariables(ctx: Context, passEnv: readonly string[]) {
  const launch = ctx.get('launchEnvironment')
  const keyNames = providerKeyNames(ctx)
  // A short value, as for a local model, is no key and may be any variable's.
  const keys = keyNames.map((name) => process.env[name]).filter((key = '') => key.length >= 8)
  const given: Variables = {}
  /** Those that a notice can name with a remedy. */
  const withheld: string[] = []
  for (const [name, value] of Object.entries(process.env)) {
    const isGuarded =
      secretName.test(name) || (launch?.getFrom(name, ['project-env']) && !launch.getFrom(name, ['process']))
    const isHosts =
      /^DSH_/i.test(name) || keyNames.includes(name) || keys.some((key) => value?.includes(key!))
    const isWithheld = !isHosts && isGuarded && !passEnv.includes(name)
    if (isWithheld || providerKey.test(name)) withheld.push(name)
    given[name] = isHosts || isWithheld ? undefined : value
  }
  return { given, withheld }
}

const outputName = /(^|_)(TARGET|BUILD|OUT|OUTPUT|OBJ|TMP|TEMP)_?(DIR|PATH|ROOT|FOLDER)$|^TE?MP$/
const sharedFolders = ['/tmp', '/var/tmp', '/dev/shm']
const fixedName = /^(HOME|PWD|OLDPWD|_|MUSTER_.*)$/

/** Whether a variable names a place for output, which two workspaces must not share. */
function isOutput(name: string, path: string): boolean {
  if (outputName.test(name)) return true
  if (![...sharedFolders, tmpdir()].some((folder) => isOrIsIn(path, folder))) return false
  try {
    return statSync(path).isDirectory() && readdirSync(path).length === 0
  } catch {
    return true
  }
}

/** The variables that name the user's checkout or a place for output, pointed at the workspace's own. */
export function redirected(
  given: Variables,
  directory: string,
  { project, temporary }: WorkspaceFolders,
  writable: readonly string[],
): Variables {
  // In a repository of dotfiles, a path in the project is just a path in the home.
  const root = project && !isOrIsIn(homedir(), project) ? project : undefined
  const moved = (path: string) => (root && isOrIsIn(path, root) ? directory + path.slice(root.length) : path)
  const changed: Variables = {}
  for (const [name, value = ''] of Object.entries(given)) {
    const isPath = isAbsolute(value) || (outputName.test(name) && value.startsWith('..'))
    if (!isPath || fixedName.test(name)) continue
    changed[name] = value.split(delimiter).map(moved).join(delimiter)
    if (changed[name] !== value || value.includes(delimiter)) continue
    const isGranted = !outputName.test(name) && writable.some((path) => isOrIsIn(value, path))
    if (isGranted || !isOutput(name, value)) continue
    const own = join(temporary, `redirected-${hash('sha1', resolve(value)).slice(0, 8)}`)
    if (!lstatSync(own, { throwIfNoEntry: false })) mkdirSync(own)
    changed[name] = outputName.test(name) || existsSync(value) ? own : join(own, basename(value))
  }
  return changed
}

/** These differ from one terminal to the next, and tell a check nothing. */
const incidental =
  /^(_|(OLD)?PWD|SHLVL|COLUMNS|LINES|WINDOWID|(TERM_|TMUX|SSH|XDG_SESSION|GPG|ITERM|VSCODE).*)$/

/** Changes with the machine's kind, a variable or one of the `settings`. */
export function fingerprintOf(given: Variables, ...settings: unknown[]): string {
  const variables = Object.entries(given).filter(
    ([name, value]) => value !== undefined && !incidental.test(name),
  )
  const sorted = variables.map((pair) => pair.join('=')).toSorted()
  return hash('sha1', JSON.stringify([process.platform, process.arch, sorted, settings]))
}
