// Where a command may write. The host chooses the sandbox, and a workspace's command starts from its read-only
// mode, because its other mode leaves /tmp open to all workspaces and has no room for caches.
import { spawnSync } from 'node:child_process'
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { delimiter, dirname } from 'node:path'
import type { WorkspaceFolders } from '../../../actors/ports/host.ts'
import { isOrIsIn } from '../../../support/paths.ts'
import type { Confined } from '../api.ts'

export interface Access {
  writable: readonly string[]
  folders?: WorkspaceFolders | undefined
  /** Where /tmp cannot be made private, this lets the command write to the shared one. */
  sharesTmp?: boolean | undefined
  /** The values of the command's variables. */
  values: readonly (string | undefined)[]
}

type Mount = [how: 'ro' | 'rw', source: string, target: string]

const isRoot = process.getuid?.() === 0
const unshare = ['unshare', '--mount', ...(isRoot ? [] : ['--map-current-user', '--keep-caps'])]

/** Makes the mounts before `--`, and gives up the rights that it needed for that. */
const mounting = `
mount -t tmpfs tmpfs /dev/shm || exit
while [ "$1" != -- ]; do mount --bind -o "$1" "$2" "$0\${3#/tmp}" || exit; shift 3; done
mount --rbind "$0" /tmp && exec ${isRoot ? '' : 'setpriv --inh-caps=-all --ambient-caps=-all '}"\${@:2}"`

let mayMount: boolean | undefined

/** Containers and some distributions forbid it. */
function canMount(): boolean {
  const args = [...unshare.slice(1), 'bash', '--norc', '-c', mounting, '/tmp', '--', 'true']
  return (mayMount ??= spawnSync('unshare', args, { stdio: 'ignore' }).status === 0)
}

/** In a private /tmp, a link to the workspace's `packages`. So that folder has one path in all workspaces. */
export const packagesLink = '.muster-packages'

const mostNeighbours = 100
const inTmp = (path: string): boolean => path.startsWith('/tmp/')

/** The entries of the real /tmp that stay in view: sockets, and whatever holds the project or a variable's path. */
function keptInView({ writable, folders, values }: Access): string[] {
  const project = folders!.project ?? ''
  const named = [...writable, project, ...values.flatMap((value) => value?.split(delimiter) ?? [])]
  const entries = readdirSync('/tmp', { withFileTypes: true })
  const neighbours = dirname(project) === '/tmp' ? entries.filter((entry) => entry.isDirectory()) : []
  const names = new Set([
    ...named.filter(inTmp).map((path) => path.split('/')[2]!),
    ...[...entries.filter((entry) => entry.isSocket()), ...neighbours.slice(0, mostNeighbours)].map(
      ({ name }) => name,
    ),
    '.X11-unix',
  ])
  return [...names]
    .filter((name) => !/^\.{0,2}$/.test(name) && name !== packagesLink)
    .map((name) => `/tmp/${name}`)
}

/** What to mount on the workspace's own /tmp. An earlier command may have left a link where a mount goes. */
function mountsInTmp(access: Access): Mount[] {
  const shown = keptInView(access).flatMap((path): Mount[] => {
    const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory()
    if (isFolder === undefined) return []
    const point = access.folders!.temporary + path.slice('/tmp'.length)
    const found = lstatSync(point, { throwIfNoEntry: false })
    if (!(isFolder ? found?.isDirectory() : found?.isFile())) {
      rmSync(point, { recursive: true, force: true })
      if (isFolder) mkdirSync(point)
      else writeFileSync(point, '')
    }
    return [['ro', path, path]]
  })
  return [...shown, ...access.writable.filter(inTmp).map((path): Mount => ['rw', path, path])]
}

/** The shared /tmp, if the command may have it and could not reach the user's files or other workspaces there. */
function sharedTmp({ sharesTmp, folders, writable }: Access): string[] {
  const tmp = realpathSync('/tmp')
  const guarded = [homedir(), folders?.project ?? '', writable[0]!]
  return sharesTmp && !guarded.some((path) => isOrIsIn(path, tmp)) ? [tmp] : []
}

const hasOwnTmp = ({ folders, writable }: Pick<Access, 'folders' | 'writable'>): boolean =>
  folders !== undefined && !writable.includes('/tmp')

function bubblewrap(flags: string[], access: Access): string[] {
  const own: Mount[] = hasOwnTmp(access)
    ? [['rw', access.folders!.temporary, '/tmp'], ...mountsInTmp(access)]
    : []
  const mounts = [...own, ...access.writable.map((path): Mount => ['rw', path, path])]
  return [...flags, ...mounts.flatMap(([how, ...paths]) => [how === 'ro' ? '--ro-bind' : '--bind', ...paths])]
}

function landlock(flags: string[], access: Access): string[] {
  const { folders, writable } = access
  const isPrivate = hasOwnTmp(access) && canMount()
  const devices = ['shm', 'pts', 'ptmx', 'tty', 'zero', 'full']
    .map((name) => `/dev/${name}`)
    .filter(existsSync)
  const granted = [...writable, ...(folders ? devices : []), ...(isPrivate ? ['/tmp'] : sharedTmp(access))]
  const mounts = isPrivate
    ? [...unshare, 'bash', '--norc', '-c', mounting, folders!.temporary, ...mountsInTmp(access).flat(), '--']
    : []
  return [...mounts, ...flags, ...granted.flatMap((path) => ['--rw', path])]
}

/** Apple's tools ignore TMPDIR and ask the system for the user's temporary folder, so that stays open. */
function seatbelt(flags: string[], access: Access): string[] {
  const { writable, folders } = access
  const rule = (verdict: string, paths: readonly string[]) =>
    paths.map((path) => `(${verdict} file-write* (subpath ${JSON.stringify(realpathSync(path))}))`)
  const rules = [
    ...rule('allow', folders ? [tmpdir(), ...sharedTmp(access)] : []),
    ...rule('deny', folders?.project ? [folders.project] : []),
    ...rule('allow', writable),
    '(allow file-write* (regex #"^/dev/(ptmx|tty.*|zero|fd/.*)$"))',
  ]
  return flags.with(-1, [flags.at(-1), ...rules].join(' '))
}

/** Whether `granting` gives a command in this sandbox a /tmp of its own. */
export const getsOwnTmp = ({ argv }: Confined, access: Pick<Access, 'folders' | 'writable'>): boolean =>
  hasOwnTmp(access) && (argv.includes('--ro-bind') || (argv.includes('--ro') && canMount()))

/** Widens a command that the host has confined to reading. Undefined for a sandbox that Muster does not know. */
export function granting(readOnly: Confined, access: Access): Confined | undefined {
  const end = readOnly.argv.indexOf('--')
  const flags = readOnly.argv.slice(0, Math.max(end, 0))
  const widen =
    (flags.includes('--ro-bind') && bubblewrap) ||
    (flags.includes('--ro') && landlock) ||
    (flags.at(-2) === '-p' && seatbelt)
  if (!widen) return undefined
  return {
    argv: [...widen(flags, access), ...readOnly.argv.slice(end)],
    runnerFailureRules: [
      ...(readOnly.runnerFailureRules ?? []),
      { fatalSignatures: ['mount: ', 'unshare: '] },
    ],
  }
}
