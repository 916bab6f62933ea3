// Where each package manager keeps its downloads, and how it is pointed elsewhere.
import { existsSync, globSync, readFileSync, realpathSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { isOrIsIn } from '../../../../support/paths.ts'
import type { Layout } from './seed.ts'

/** What a tool's entry may ask about a command. */
export interface Setting {
  line: string
  directory: string
  /** The workspace's temporary folder. A delegate has none. */
  temporary?: string | undefined
  /** The paths of the project's manifests. */
  manifests: readonly string[]
}

export interface Tool extends Omit<Layout, 'skip'> {
  name: string
  /**
   * `shared` serves all workspaces, and is only for downloads that the tool checks against their hashes.
   * The others are a workspace's own, and `builds` is emptied for a check.
   */
  place: 'shared' | 'packages' | 'builds'
  /** A delegate works in the user's checkout, and gets only the shared caches and those without which a tool fails. */
  forDelegates?: true
  /** The tool compiles a package again if it finds its source under another path. */
  pathMatters?: true
  /** The user's cache. */
  source(): string
  skip?(setting: Setting): string[]
  /** Whether the command may need the user's downloads. Linking them takes time. */
  isUsed(setting: Setting): boolean
  env(target: string, setting: Setting): Record<string, string>
  /** Makes the copied dependencies agree with the new cache. */
  adopt?(target: string, setting: Setting): void
  /** Patterns for `find`, of entries whose folder holds what a command built. Each checkout removes those. */
  built?: string[]
}

const { env } = process
const isMac = process.platform === 'darwin'
const inHome = (...parts: string[]) => join(homedir(), ...parts)
const xdgCache = () => env.XDG_CACHE_HOME || inHome('.cache')
const systemCache = (name: string) => join(isMac ? inHome('Library', 'Caches') : xdgCache(), name)

const textAt = (path: string): string => (existsSync(path) ? readFileSync(path, 'utf8') : '')

/** A path that a config file sets. */
function configured(file: string, pattern: RegExp): string | undefined {
  const path = pattern.exec(textAt(file).replace(/<!--.*?-->/gs, ''))?.[1]?.trim()
  return path && resolve(dirname(file), path.replace(/^(~|\$\{(user\.home|HOME)\})/, homedir()))
}

const usedBy =
  (command: RegExp, manifest?: RegExp) =>
  ({ line, manifests }: Setting) =>
    command.test(line) || manifests.some((path) => manifest?.test(basename(path)))

const installs = /\b(npx|pnpx)\b|\bp?npm\b.*\b(ci|i|install|add|update|up|remove|uninstall|exec|dlx|fetch)\b/
export const pipInstall = /\bpip[\d.]* (.* )?install\b/
export const pythonManifest = /(pyproject\.toml|uv\.lock|setup\.(py|cfg)|\.txt)$/
const usesPnpm = usedBy(/\bpnp[mx]\b/, /^pnpm-/)
const usesMaven = usedBy(/\bmvnw?\b/, /^pom\.xml$/)

/** npm warns of each setting that it does not know, so these are set only where pnpm is used. */
const pnpmEnv = (setting: Setting, values: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(usesPnpm(setting) ? values : {}).flatMap(([name, value]) =>
      ['npm', 'pnpm'].map((prefix) => [`${prefix}_config_${name}`, value]),
    ),
  )

/** pnpm refuses to add to modules that another store has served. */
function adoptStore(store: string, { directory, manifests }: Setting): void {
  for (const lockfile of manifests.filter((path) => basename(path) === 'pnpm-lock.yaml')) {
    const record = join(directory, dirname(lockfile), 'node_modules', '.modules.yaml')
    if (!existsSync(record) || realpathSync(record) !== record) continue
    const text = textAt(record)
    const adopted = text.replace(/(?<=storeDir"?: *["']?)\/.*(?=\/v\d+)/, () => store)
    if (adopted !== text) writeFileSync(record, adopted)
  }
}

const uvCache = () => env.UV_CACHE_DIR || join(xdgCache(), 'uv')

/**
 * uv cannot install from a link to a package's folder, so each file needs a link. That would take too long for
 * a whole cache, so this glob matches the packages that no manifest names. uv fetches those if it needs them.
 */
function unnamedArchives({ directory, manifests }: Setting): string {
  const normal = (text: string) => text.toLowerCase().replace(/[-_.]+/g, '_')
  const texts = manifests
    .filter((path) => pythonManifest.test(path))
    .map((path) => textAt(join(directory, path)))
  const words = new Set(normal(texts.join('\n')).match(/\w+/g))
  const named = globSync('archive-*/*/*.dist-info', { cwd: uvCache() })
    .filter((path) => words.has(normal(basename(path).split('-')[0]!)))
    .map((path) => basename(dirname(path)))
  return named.length > 0 ? `archive-*/!(${named.join('|')})` : 'archive-*/*'
}

const gradleHome = (...parts: string[]) => join(env.GRADLE_USER_HOME || inHome('.gradle'), ...parts)
const cargoHome = () => env.CARGO_HOME || inHome('.cargo')
const usesCargo = usedBy(/\bcargo\b/, /^Cargo\.toml$/)

const upwards = (path: string): string[] => (path === '/' ? [path] : [path, ...upwards(dirname(path))])

/** Cargo takes output that another checkout left in a shared folder for its own, so a config may name none. */
function cargoOutput(setting: Setting): Record<string, string> {
  const { directory, temporary } = setting
  if (!temporary || !usesCargo(setting)) return {}
  const files = [...upwards(directory).map((folder) => join(folder, '.cargo')), cargoHome()].flatMap(
    (folder) => [join(folder, 'config.toml'), join(folder, 'config')],
  )
  const settings = { CARGO_TARGET_DIR: 'target-dir', CARGO_BUILD_BUILD_DIR: 'build-dir' }
  const shared = Object.entries(settings).filter(([name, key]) => {
    const pattern = new RegExp(`^[^#\\n]*\\b${key} *= *["'](.+?)["']`, 'm')
    const named = files.flatMap(
      (file) => pattern.exec(textAt(file))?.map((path) => resolve(file, '../..', path))[1] ?? [],
    )
    return !env[name] && named.some((path) => !isOrIsIn(path, directory))
  })
  return Object.fromEntries(shared.map(([name, key]) => [name, join(temporary, key)]))
}

const goSettings = () =>
  join(
    isMac ? inHome('Library', 'Application Support') : env.XDG_CONFIG_HOME || inHome('.config'),
    'go',
    'env',
  )
const goSetting = (name: string) =>
  env[name] || new RegExp(`^${name}=(.+)`, 'm').exec(textAt(goSettings()))?.[1]
const goPath = () => goSetting('GOPATH')?.split(':')[0] || inHome('go')
const usesGo = usedBy(/(^|[\s;&|(])go /, /^go\.mod$/)

/** Where Maven installs the project's own modules. What the user has there was built from other code. */
const ownArtifacts = ({ directory, manifests }: Setting): string[] =>
  manifests
    .filter((path) => basename(path) === 'pom.xml')
    .map((path) => {
      const pom = textAt(join(directory, path)).replace(/<!--.*?-->/gs, '')
      const own = pom.replace(
        /<(parent|dependencies|dependencyManagement|build|reporting|profiles)>.*?<\/\1>/gs,
        '',
      )
      const field = (name: string) =>
        [own, pom].map((text) => text.match(`<${name}>\\s*([\\w.-]+)`)?.[1]).find(Boolean)
      return `${field('groupId')?.replaceAll('.', '/')}/${field('artifactId')}`
    })

export const tools: Tool[] = [
  {
    name: 'npm',
    place: 'shared',
    source: () =>
      env.npm_config_cache ||
      env.NPM_CONFIG_CACHE ||
      configured(inHome('.npmrc'), /^cache *= *(.+)/m) ||
      inHome('.npm'),
    isUsed: (setting) => installs.test(setting.line) && /\bnp[mx]\b/.test(setting.line),
    env: (target) => ({ npm_config_cache: target }),
    enter: ['_cacache', '_cacache/{content,index}-*{,/**}'],
    copy: ['_cacache/index-*/**'],
    link: ['_cacache/content-*/**'],
  },
  {
    name: 'pnpm-store',
    place: 'shared',
    source: () =>
      env.npm_config_store_dir ||
      configured(inHome('.npmrc'), /^store-dir *= *(.+)/m) ||
      join(
        env.PNPM_HOME ||
          join(env.XDG_DATA_HOME || (isMac ? inHome('Library') : inHome('.local', 'share')), 'pnpm'),
        'store',
      ),
    isUsed: (setting) => installs.test(setting.line) && usesPnpm(setting),
    // Under CI, pnpm would otherwise refuse to change the lockfile.
    env: (target, setting) =>
      pnpmEnv(setting, {
        store_dir: target,
        package_import_method: 'clone-or-copy',
        frozen_lockfile: 'false',
        ci: 'true',
      }),
    adopt: adoptStore,
    enter: ['v*', 'v*/{files,index}{,/**}'],
    copy: ['v*/index.db', 'v*/files/**/*-index.json'],
    link: ['v*/{files,index}/**'],
  },
  {
    name: 'pnpm',
    place: 'shared',
    source: () => systemCache('pnpm'),
    isUsed: (setting) => installs.test(setting.line) && usesPnpm(setting),
    env: (target, setting) => pnpmEnv(setting, { cache_dir: target }),
    skip: () => ['dlx'],
    enter: ['**'],
    link: ['**'],
  },
  {
    name: 'yarn',
    place: 'packages',
    source: () =>
      env.YARN_GLOBAL_FOLDER ||
      (env.XDG_DATA_HOME ? join(env.XDG_DATA_HOME, 'yarn', 'berry') : inHome('.yarn', 'berry')),
    isUsed: usedBy(/\byarn\b/),
    env: (target) => ({ YARN_GLOBAL_FOLDER: target }),
    enter: ['cache'],
    link: ['cache/*.zip'],
  },
  {
    name: 'pip',
    place: 'shared',
    source: () => env.PIP_CACHE_DIR || systemCache('pip'),
    isUsed: usedBy(pipInstall),
    env: (target) => ({ PIP_CACHE_DIR: target }),
    skip: () => ['**/*.lock', '**/origin.json'],
    enter: ['{http*,wheels}{,/**}'],
    link: ['{http*,wheels}/**'],
  },
  {
    name: 'uv',
    forDelegates: true,
    place: 'packages',
    source: uvCache,
    isUsed: usedBy(/\buvx?\b/, /^uv\.lock$/),
    // A link into the cache would let an edit of the environment change the package for the next one.
    env: (target) => ({ UV_CACHE_DIR: target, UV_LINK_MODE: 'copy' }),
    skip: (setting) => [
      unnamedArchives(setting),
      '{simple,wheels,sdists}-*/**/*.lock',
      'sdists-*/{path,editable}',
      'sdists-*/**/src',
    ],
    enter: ['{archive,simple,wheels,sdists}-*{,/**}'],
    link: ['{archive,simple,wheels,sdists}-*/**'],
    built: ['*/uv/sdists-*/path/*', '*/uv/sdists-*/editable/*'],
  },
  {
    name: 'cargo',
    pathMatters: true,
    place: 'packages',
    source: cargoHome,
    isUsed: usesCargo,
    env: (target, setting) => ({ CARGO_HOME: target, ...cargoOutput(setting) }),
    // Cargo reads a config above the directory by itself, and would double the lists of one that it read twice.
    skip: ({ directory }) =>
      upwards(directory).some((up) => join(up, '.cargo') === cargoHome()) ? ['config*'] : [],
    enter: ['bin', 'registry{,/*,/*/*}', 'registry/index/*/.cache{,/**}', 'git{,/*}', 'git/checkouts/*'],
    copy: ['registry/index/*/config.json'],
    link: ['{config,credentials}{,.toml}', 'bin/*', 'registry/*/*/**', 'git/db/*', 'git/checkouts/*/*'],
  },
  {
    name: 'gopath',
    place: 'packages',
    source: goPath,
    isUsed: usesGo,
    // Go's cache of test results does not see the files that a test's child processes read.
    env: (target) => ({ GOPATH: target, GOFLAGS: `${goSetting('GOFLAGS') ?? ''} -count=1`.trim() }),
    enter: ['bin'],
    link: ['bin/*', 'src'],
  },
  {
    name: 'go',
    pathMatters: true,
    place: 'packages',
    source: () => goSetting('GOMODCACHE') || join(goPath(), 'pkg', 'mod'),
    isUsed: usesGo,
    env: (target) => ({ GOMODCACHE: target }),
    skip: () => ['cache/{vcs,lock}', 'cache/download/**/{*.lock,*.partial,*.tmp,list}'],
    enter: ['{,**/}!(*@*)', 'cache/download/**'],
    link: ['**'],
  },
  {
    name: 'go-build',
    place: 'builds',
    forDelegates: true,
    source: () => systemCache('go-build'),
    isUsed: () => false,
    env: (target) => ({ GOCACHE: target }),
    enter: [],
    link: [],
  },
  {
    name: 'maven',
    place: 'packages',
    source: () =>
      /-Dmaven\.repo\.local=(\S+)/.exec(env.MAVEN_OPTS ?? '')?.[1] ||
      configured(inHome('.m2', 'settings.xml'), /<localRepository>(.+?)</s) ||
      inHome('.m2', 'repository'),
    isUsed: usesMaven,
    env: (target) => ({ MAVEN_OPTS: `${env.MAVEN_OPTS ?? ''} -Dmaven.repo.local=${target}`.trim() }),
    skip: (setting) => [
      ...ownArtifacts(setting),
      '.locks',
      '**/{_remote.repositories,*.lastUpdated,*.part,*.lock}',
    ],
    enter: ['**'],
    copy: ['**/{maven-metadata*,resolver-status.properties}'],
    link: ['**'],
    built: ['*/maven/*/maven-metadata-local.xml'],
  },
  {
    name: 'maven-wrapper',
    place: 'packages',
    source: () => env.MAVEN_USER_HOME || inHome('.m2'),
    isUsed: usesMaven,
    env: (target) => ({ MAVEN_USER_HOME: target }),
    enter: ['wrapper{,/dists,/dists/*}'],
    link: ['wrapper/dists/*/*'],
  },
  {
    name: 'gradle',
    place: 'packages',
    source: gradleHome,
    isUsed: usedBy(/\bgradlew?\b/, /\.gradle/),
    env: (target) => ({
      GRADLE_USER_HOME: target,
      ...(existsSync(gradleHome('caches', 'modules-2')) && { GRADLE_RO_DEP_CACHE: gradleHome('caches') }),
    }),
    skip: () => ['**/*.{lck,lock}'],
    enter: ['jdks', 'wrapper{,/dists,/dists/*,/dists/*/*}'],
    link: ['gradle.properties', 'init.*', 'jdks/*', 'wrapper/dists/*/*/*'],
    built: ['*/gradle/caches/build-cache-*/*'],
  },
  {
    // Any other tool can read the cache that it has there, and can begin one if it has none.
    name: 'xdg',
    place: 'builds',
    source: xdgCache,
    isUsed: () => true,
    env: (target) => ({ XDG_CACHE_HOME: target }),
    skip: () => ['{golangci-lint,staticcheck,ccache,sccache,zig,bazel,mypy,ruff}'],
    enter: [],
    link: ['*'],
  },
]
