// One small project of each kind. It adds up the numbers of its dependencies and a term of its own, and its
// test wants 42.
import { join } from 'node:path'
import { crate, goModule, jar, npmPackage, wheel, wheelPath } from './registry.ts'
import { cargoToml, goMod, pom } from './support.ts'

interface Kind {
  programs: string[]
  /** The registry's files for a package. */
  publish(name: string, value: number, url: string): object
  /** The index entry of `cached`, if the tool adds nothing without it. The package itself is still withdrawn. */
  staysListed?: string
  /** `home` holds all that the user has outside the project, and `url` is the registry. */
  user(home: string, url: string): { env: object; path?: string[]; files?: object }
  files(url: string): object
  sourceFile: string
  source(dependencies: string[], term: string): string
  /** How the user has installed `cached`. */
  install: string
  /** Where installed packages are copied to a workspace, only this makes the user's cache matter. */
  reinstall?: string
  /** How an author adds `added`, and the file that then names it. */
  add: string
  manifest: string
  check: string
  services?(url: string): { setup: string; teardown: string }
}

const sum = (terms: string[], term: string) => [...terms, term].join(' + ')
const lines = (names: string[], line: (name: string) => string) =>
  names.map((name) => `${line(name)}\n`).join('')

const nodeProject = (total: string) => () => ({
  '.gitignore': 'node_modules\n',
  'package.json': JSON.stringify({ name: 'sum', scripts: { test: 'node --test' } }),
  'sum.test.js': `const total = ${total}
require('node:test')('sum', () => require('node:assert').ok(total == 42, 'The sum is ' + total))\n`,
})

const npmEnv = (home: string, url: string) => ({
  npm_config_cache: join(home, 'npm'),
  npm_config_registry: url,
  npm_config_audit: 'false',
  npm_config_update_notifier: 'false',
})

const npm: Kind = {
  programs: ['npm'],
  publish: npmPackage,
  user: (home, url) => ({ env: npmEnv(home, url) }),
  files: nodeProject("require('./sum.js')"),
  sourceFile: 'sum.js',
  source: (names, term) =>
    `module.exports = ${sum(
      names.map((name) => `require('${name}')`),
      term,
    )}\n`,
  install: 'npm install cached',
  reinstall: 'npm ci',
  add: 'npm install added',
  manifest: 'package-lock.json',
  check: 'npm test',
}

const pnpm: Kind = {
  ...npm,
  // It is one of Muster's own dependencies.
  programs: [],
  user: (home, url) => ({
    env: {
      ...npmEnv(home, url),
      npm_config_store_dir: join(home, 'store'),
      npm_config_cache_dir: join(home, 'pnpm'),
    },
  }),
  install: 'pnpm add cached',
  reinstall: 'rm -r node_modules && pnpm install',
  add: 'pnpm add added',
  manifest: 'pnpm-lock.yaml',
  check: 'pnpm test',
}

const redis: Kind = {
  ...npm,
  programs: ['npm', 'redis-server', 'redis-cli'],
  // A server that an earlier check had used would add to the old sum.
  files: nodeProject(
    "require('node:child_process').execSync(`redis-cli -p $PORT incrby sum ${require('./sum.js')}`).toString()",
  ),
  services: (url) => ({
    setup: `npm install && redis-server --bind 127.0.0.1 --port $PORT --dir $TMPDIR --pidfile $TMPDIR/pid --daemonize yes &&
      until redis-cli -p $PORT ping; do sleep .1; done && node -e 'fetch("${url}/started")'`,
    teardown: `redis-cli -p $PORT ping && redis-cli -p $PORT shutdown nosave && node -e 'fetch("${url}/stopped")'`,
  }),
}

const python = {
  publish: wheel,
  sourceFile: 'total.py',
  source: (names, term) =>
    `${lines(names, (name) => `import ${name}`)}TOTAL = ${sum(
      names.map((name) => `${name}.VALUE`),
      term,
    )}\n`,
}

const pythonFiles = {
  '.gitignore': '.venv\n__pycache__\n',
  'test_total.py': `import unittest
from total import TOTAL

class Sum(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(TOTAL, 42, f"The sum is {TOTAL}")
`,
}

const pipEnv = (home: string, url: string) => ({
  PIP_CACHE_DIR: join(home, 'pip'),
  PIP_INDEX_URL: `${url}/simple`,
  // Without TLS, pip caches only what a trusted host sends.
  PIP_TRUSTED_HOST: '127.0.0.1',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
})

const pipInside: Kind = {
  ...python,
  programs: ['python3'],
  user: (home, url) => ({ env: pipEnv(home, url) }),
  // pip asks the index anew each time, so only a link can be served from its cache alone.
  files: (url) => ({ ...pythonFiles, 'requirements.txt': `cached @ ${url}${wheelPath('cached')}\n` }),
  install: 'python3 -m venv .venv && .venv/bin/pip install -r requirements.txt',
  reinstall: '.venv/bin/pip install --force-reinstall -r requirements.txt',
  add: '.venv/bin/pip install added && echo added >> requirements.txt',
  manifest: 'requirements.txt',
  check: '.venv/bin/python -m unittest',
}

const pipOutside: Kind = {
  ...pipInside,
  user: (home, url) => ({
    env: { ...pipEnv(home, url), VIRTUAL_ENV: join(home, 'venv') },
    path: [join(home, 'venv', 'bin')],
  }),
  install: 'python3 -m venv "$VIRTUAL_ENV" && pip install -r requirements.txt',
  reinstall: 'pip install --force-reinstall -r requirements.txt',
  add: 'pip install added && echo added >> requirements.txt',
  check: 'python -m unittest',
}

const uv: Kind = {
  ...python,
  programs: ['python3', 'uv'],
  user: (home, url) => ({
    env: { UV_CACHE_DIR: join(home, 'uv'), UV_DEFAULT_INDEX: `${url}/simple`, UV_PYTHON_DOWNLOADS: 'never' },
  }),
  files: () => ({
    ...pythonFiles,
    'pyproject.toml': '[project]\nname = "total"\nversion = "1.0.0"\nrequires-python = ">=3.10"\n',
  }),
  install: 'uv add cached',
  reinstall: 'rm -r .venv && uv sync',
  add: 'uv add added',
  manifest: 'uv.lock',
  check: 'uv run python -m unittest',
}

export const cargo: Kind = {
  programs: ['cargo'],
  publish: crate,
  staysListed: '/ca/ch/cached',
  user: (home, url) => ({
    env: { CARGO_HOME: join(home, 'cargo') },
    files: {
      'cargo/config.toml': `[source.crates-io]\nreplace-with = "near"\n[registries.near]\nindex = "sparse+${url}/"\n`,
    },
  }),
  files: () => ({
    '.gitignore': 'target\n',
    'Cargo.toml': cargoToml('sum'),
    'tests/sum.rs': '#[test]\nfn adds() { assert!(sum::TOTAL == 42, "The sum is {}", sum::TOTAL) }\n',
  }),
  sourceFile: 'src/lib.rs',
  source: (names, term) =>
    `pub const TOTAL: i32 = ${sum(
      names.map((name) => `${name}::VALUE`),
      term,
    )};\n`,
  install: 'cargo add cached && cargo fetch',
  add: 'cargo add added && cargo build',
  manifest: 'Cargo.lock',
  check: 'cargo test',
}

const go: Kind = {
  programs: ['go'],
  publish: goModule,
  user: (home, url) => ({ env: { GOMODCACHE: join(home, 'go'), GOPROXY: url, GOSUMDB: 'off' } }),
  files: () => ({
    'go.mod': goMod('sum'),
    'sum_test.go': `package sum

import "testing"

func TestSum(t *testing.T) {
	if Total != 42 {
		t.Fatal("The sum is", Total)
	}
}
`,
  }),
  sourceFile: 'sum.go',
  source: (names, term) =>
    `package sum\n${lines(names, (name) => `import "muster.test/${name}"`)}var Total = ${sum(
      names.map((name) => `${name}.Value`),
      term,
    )}\n`,
  // A cache that is read-only could not be removed.
  install: 'go get -modcacherw muster.test/cached',
  add: 'go get muster.test/added',
  manifest: 'go.sum',
  check: 'go test ./...',
}

const dependency = (group: string, name: string, version: string) =>
  `<dependency><groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version></dependency>`

/** The versions that Maven picks by itself differ between its releases. */
export const plugins = (versions: Record<string, string>) =>
  `<build><plugins>${Object.entries(versions)
    .map(
      ([name, version]) =>
        `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`,
    )
    .join('')}</plugins></build>`

/** A short run gains nothing from the optimizing compiler. */
const quickJvm = '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'
const javaAssertion = 'assert Sum.TOTAL == 42 : "The sum is " + Sum.TOTAL;'

export const maven: Kind = {
  programs: ['mvn', 'javac', 'jar'],
  publish: jar,
  user: (home) => ({
    env: { MAVEN_OPTS: `${quickJvm} -Dmaven.repo.local=${join(home, 'maven')}` },
  }),
  files: (url) => ({
    '.gitignore': 'target\n',
    // Under Central's id, this registry replaces it for dependencies, so that Central is never asked for ours.
    'pom.xml': pom(
      'sum',
      `<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
  <repositories><repository><id>central</id><url>${url}</url></repository></repositories>
  <dependencies>${dependency('test.muster', 'cached', '1.0.0')}</dependencies>
  ${plugins({ resources: '3.3.1', compiler: '3.13.0', surefire: '2.12.4' })}`,
    ),
    // Surefire runs such a class without a test library.
    'src/test/java/SumTest.java': `public class SumTest { public void testSum() { ${javaAssertion} } }\n`,
  }),
  sourceFile: 'src/main/java/Sum.java',
  source: (names, term) =>
    `class Sum { static int TOTAL = ${sum(
      names.map((name) => `${name}.Value.get()`),
      term,
    )}; }\n`,
  install: 'mvn -B -q test',
  add: `sed -i.old 's|</dependencies>|${dependency('test.muster', 'added', '1.0.0')}&|' pom.xml && rm pom.xml.old`,
  manifest: 'pom.xml',
  check: 'mvn -B -q test',
}

const gradle: Kind = {
  ...maven,
  programs: ['gradle', 'javac', 'jar'],
  user: (home) => ({
    env: { GRADLE_USER_HOME: join(home, 'gradle') },
    // No daemon may outlive the test.
    files: { 'gradle/gradle.properties': `org.gradle.daemon=false\norg.gradle.jvmargs=${quickJvm}\n` },
  }),
  files: (url) => ({
    '.gitignore': '.gradle\nbuild\n',
    'settings.gradle': '',
    'build.gradle': `plugins { id 'java' }
repositories { maven { url = '${url}' } }
dependencies { implementation 'test.muster:cached:1.0.0' }
tasks.register('sumTest', JavaExec) {
  classpath = sourceSets.test.runtimeClasspath
  mainClass = 'SumTest'
  enableAssertions = true
}
`,
    'src/test/java/SumTest.java': `class SumTest { public static void main(String[] args) { ${javaAssertion} } }\n`,
  }),
  install: 'gradle -q sumTest',
  add: `echo "dependencies { implementation 'test.muster:added:1.0.0' }" >> build.gradle`,
  manifest: 'build.gradle',
  check: 'gradle -q sumTest',
}

export const kinds = {
  npm,
  pnpm,
  'pip with a .venv in the project': pipInside,
  'pip with an environment outside it': pipOutside,
  uv,
  Cargo: cargo,
  Go: go,
  Maven: maven,
  Gradle: gradle,
  'npm with a Redis server': redis,
}
