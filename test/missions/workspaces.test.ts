// What passes for the user passes in a workspace, in each sandbox, and nothing leaks from it.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { bash } from '../../tools/scripted-model.ts'
import { isPinned, withoutBubblewrap, withProgram } from '../support/host.ts'
import { hang, project, submit, task } from '../support/project.ts'
import { git, makeRepository, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { by, does, gate, reportOf } from './support.ts'

const withoutMounts = () => ({
  PATH: [withProgram('unshare', 'exit 1'), withoutBubblewrap().PATH].join(delimiter),
})
const sandboxes = [
  ["the host's sandbox", () => ({})],
  ...(isPinned || process.platform !== 'linux'
    ? []
    : [['Landlock where nothing can be mounted', withoutMounts]]),
]

function inTmp() {
  const path = mkdtempSync('/tmp/muster-test-')
  onTestFinished(() => rmSync(path, { recursive: true, force: true }))
  return path
}

/** The output of each of these checks that is not green, by command. */
async function failures(p, checks) {
  const { json, stderr } = await p.run({ tasks: [task('a', { checks, maxRework: 0 })] })
  expect(json.tasks, stderr).toHaveLength(1)
  const { rounds } = (await reportOf(p)).tasks[0]
  expect(
    rounds[0].checks.map(({ command }) => command),
    JSON.stringify(json.notices),
  ).toEqual(checks)
  return rounds[0].checks
    .filter(({ outcome }) => outcome !== 'green')
    .map(({ command, output }) => [command, output])
}

const python = (code) => `python3 -c '${code}'`

describe.each(sandboxes)('in %s', (_, sandbox) => {
  test("checks have Git's refs, the project's neighbours, shared memory, terminals and loopback", async () => {
    const root = makeRepository({ 'a.js': '' })
    git(root, 'tag', '-a', 'v1.2.3', '-m', 'Release')
    git(root, 'branch', 'work/other')
    git(root, 'remote', 'add', 'origin', 'https://me:hunter2@example.invalid/shop.git')
    git(root, 'update-ref', 'refs/remotes/origin/main', 'HEAD')
    git(root, 'symbolic-ref', 'refs/remotes/origin/HEAD', 'refs/remotes/origin/main')
    git(root, 'branch', '-u', 'origin/main')
    writeFiles(root, { '../library/index.js': 'near' })
    const p = await project({ root, env: { ...sandbox(), CI: undefined, PROJECT: root } })
    const checks = [
      'git describe --tags | grep ^v1.2.3-1-',
      'git diff --name-only origin/main | grep a.txt && git rev-parse main work/other origin @{upstream}',
      'test $(git remote get-url origin) = https://example.invalid/shop.git',
      'grep near ../library/index.js && test -f ../project/a.txt && test -f "$PROJECT/a.txt"',
      'test -n "$CI" && ! read answer',
      'cat a.txt > /dev/stdout && cat a.txt > /dev/stderr',
      python('import multiprocessing, os, pty; multiprocessing.Lock(); os.write(pty.openpty()[1], b"x")'),
      python(
        'import os, socket; s = socket.create_server(("127.0.0.1", int(os.environ["PORT"]))); socket.create_connection(s.getsockname())',
      ),
      python(
        'import socket, tempfile; socket.socket(socket.AF_UNIX).bind(tempfile.mkdtemp() + "/a-socket-with-a-long-name")',
      ),
    ]
    expect(await failures(p, checks)).toEqual([])
  })

  test('no check meets what another has left, and none writes to a project in /tmp', async () => {
    const shared = inTmp()
    const root = join(inTmp(), 'project')
    git(scratch(), 'clone', '-q', makeRepository({ 'a.js': '' }), root)
    writeFiles(shared, { 'build/stale': '', 'fixtures/data': 'kept' })
    mkdirSync(join(shared, 'empty'))
    const env = {
      BUILD_DIR: join(shared, 'build'),
      ANYWHERE: join(shared, 'empty'),
      FIXTURES: join(shared, 'fixtures'),
    }
    const p = await project({ root, env: { ...sandbox(), ...env }, config: { parallelChecks: 2 } })
    const own =
      'test ! -e "$BUILD_DIR/stale" && mkdir "$BUILD_DIR/out" "$ANYWHERE/out" "$TMPDIR/out" && grep kept "$FIXTURES/data"'
    const leaks = `! touch ${root}/leak 2>/dev/null && ! touch ../leak 2>/dev/null`
    expect(await failures(p, [`${own} # 1`, `${own} # 2`, `${own} # 3`, leaks])).toEqual([])
    expect([existsSync(join(shared, 'build/out')), git(root, 'status', '--short')]).toEqual([false, ''])
  })

  test('a secret and a path outside are named with their settings, which then let the mission finish', async () => {
    const outside = scratch()
    const env = {
      ...sandbox(),
      SHOP_SIGNING_KEY: 'dummy',
      MODEL_ALIAS: 'sk-the-real-one',
      DEEPSEEK_API_KEY: 'sk-the-real-one',
    }
    const p = await project({
      files: { 'sign.sh': 'test "${SHOP_SIGNING_KEY:?}$MODEL_ALIAS" = dummy\n' },
      env,
    })
    const tasks = [task('a', { checks: ['sh sign.sh'] }), task('b', { checks: [`mkdir -p ${outside}/b`] })]
    const { json } = await p.run({ tasks })
    const messages = json.notices.map(({ message }) => message).sort()
    expect(messages).toEqual([
      expect.stringContaining('passEnv: [SHOP_SIGNING_KEY]'),
      expect.stringContaining(`writablePaths: [${outside}]`),
    ])
    const config = p.save({ passEnv: ['SHOP_SIGNING_KEY', 'MODEL_ALIAS'], writablePaths: [outside] })
    expect((await p.resume('--config', config)).json.state).toBe('completed')
    expect([p.asked('work').length, existsSync(join(outside, 'b'))]).toEqual([4, true])
  })

  test("a setup's server runs until the teardown, which also follows a kill", async () => {
    const log = join(scratch(), 'log')
    const hanging = gate()
    const script = by({
      'work a': does([bash('sh ask.sh > a.txt'), submit()]),
      'work b': (request) => (hanging.open(), hang(request)),
    })
    const files = {
      'ask.sh':
        'until python3 -c "import socket; socket.create_connection((\'127.0.0.1\', $PORT))" 2>/dev/null; do sleep .1; done; echo reached\n',
    }
    const p = await project({ files, script, env: sandbox(), config: { writablePaths: [join(log, '..')] } })
    const { child } = p.begin({
      setup: `python3 -m http.server -b 127.0.0.1 $PORT >/dev/null 2>&1 & echo $! > $TMPDIR/pid; echo up >> ${log}`,
      teardown: `kill $(cat $TMPDIR/pid) && echo down >> ${log}`,
      tasks: [task('a', { checks: ['sh ask.sh'] }), task('b', { needs: ['a'] })],
    })
    await hanging.opened
    child.kill('SIGKILL')
    const count = (word) => readFileSync(log, 'utf8').split(word).length - 1
    // The author, the check, the reviewer and the second author.
    await expect.poll(() => [count('up'), count('down')]).toEqual([4, 4])
    expect(p.asked('review')).toHaveLength(1)
  })
})

test.runIf(process.platform === 'linux')('a check that names /tmp has one of its own', async () => {
  const fixed = `${inTmp()}-fixed`
  const p = await project()
  expect(await failures(p, [`mkdir ${fixed} # 1`, `mkdir ${fixed} # 2`])).toEqual([])
  expect(existsSync(fixed)).toBe(false)
})

test("a model provider's key cannot be passed on", async () => {
  const p = await project({ config: { passEnv: ['DEEPSEEK_API_KEY'] } })
  expect((await p.run({ tasks: [task('a')] })).stderr).toContain('never passed on')
})

test("the doctor tries muster.yaml's checks in a workspace, explains those that fail, and asks no model", async () => {
  const checks = ['test -f made', 'sh sign.sh', 'echo 3 tests fail; exit 3']
  const files = {
    'muster.yaml': JSON.stringify({ checks, setup: 'touch made' }),
    'sign.sh': ': "${SHOP_KEY:?}"\n',
  }
  const p = await project({ files, env: { SHOP_KEY: 'dummy' } })
  const { code, stdout } = await p.muster('doctor')
  expect(stdout).toMatch(/1 of 3 pass[^]*passEnv: \[SHOP_KEY\][^]*exit code 3[^]*3 tests fail/)
  expect([code, p.model.requests.length, git(p.root, 'status', '--short')]).toEqual([1, 0, ''])
})
