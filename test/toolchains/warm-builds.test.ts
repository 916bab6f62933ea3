// A warm build must end as a cold one would. Most of these ask the executor, whose answer nothing has confirmed yet.
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { LocalExecutor } from '../../actors/runtime/local-executor.ts'
import { gitRepositories } from '../../adapters/git/index.ts'
import { compiledProjects, unitsIn } from '../../tools/compiled-projects.ts'
import { bash } from '../../tools/scripted-model.ts'
import { Checker } from '../../verification/checker.ts'
import { by, does, reportOf, resultsOf } from '../missions/support.ts'
import { submit } from '../support/project.ts'
import { makeRepository } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { need, projectWith, write } from './support.ts'

const { Cargo: cargo, CMake: cmake, 'tsc -b': tsc } = compiledProjects
const { signal } = new AbortController()

const run = (line, cwd, env = {}) =>
  new Promise((resolve) =>
    execFile(
      'bash',
      ['--norc', '-c', `exec 2>&1 </dev/null; ${line}`],
      { cwd, env: { ...process.env, ...env } },
      (error, output) => resolve({ exitCode: error?.code ?? 0, timedOut: false, output }),
    ),
  )

/** Replaces text in place, and leaves the file's size and time as they were. */
const sneak = (file, from, to) =>
  `cp -p ${file} .was && sed 's/${from}/${to}/' .was > ${file} && touch -r .was ${file} && rm .was`

/** The executor and the checker of a mission whose check is `command`, on real Git and a plain shell. */
async function mission(files, command, { setup, tasks = [] } = {}) {
  const repository = gitRepositories(scratch()).repository(makeRepository(files), 'm')
  const base = await repository.snapshot()
  const MAVEN_OPTS = `-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dmaven.repo.local=${scratch()}`
  const lines = []
  const shell = {
    environment: () => '',
    release: async () => {},
    run({ line, directory, env, folders }) {
      lines.push(line)
      return run(line, directory, {
        ...env,
        MAVEN_OPTS,
        TMPDIR: folders.temporary,
        GOCACHE: join(folders.builds, 'go-build'),
      })
    },
  }
  const executor = new LocalExecutor(repository, { shell }, 1)
  onTestFinished(() => executor.release().then(() => repository.release()))
  const missionSpec = { base, checks: [command], setup, settings: { checkMinutes: 5 } }
  const ledger = { missionSpec, tasks, runs: new Map(), flakes: new Map(), decisions: [] }
  const checker = new Checker({ ledger, record() {}, warn() {} }, executor, repository)
  const seeds = { snapshot: base.commit, commands: [[command]] }
  const author = repository.workspace('member-1')
  async function edited(line, files = []) {
    await author.checkout(base.commit)
    expect(await run(line, author.path)).toMatchObject({ exitCode: 0 })
    return author.capture({ parent: base.commit, message: 'Work', files })
  }
  const order = { command, timeoutMs: 1, setup: { command: setup, timeoutMs: 1, seeds }, warm: true }
  const on = ({ commit }, more = {}) => executor.check({ ...order, commit, ...more }, signal)
  return {
    lines,
    edited,
    baseline: () => on(base),
    check: async (line, files, more) => on(await edited(line, files), more),
    judged: async (line, options) => checker.run(await edited(line), command, signal, options),
  }
}

const red = (text = '') => ({ exitCode: expect.toSatisfy(Boolean), output: expect.stringContaining(text) })
const outputs = '$(git ls-files -oi --exclude-standard --directory) $(ls -d $GOCACHE 2>/dev/null)'

test.for(Object.entries(compiledProjects))(
  '%s: a warm check compiles less, and misses no edit, deletion or rename',
  { timeout: 600_000 },
  async ([name, project], context) => {
    need(context, project.programs)
    const source = project.sourceOf('a')
    // With plant.md, a run leaves its output dated ahead, and a file in each of its folders.
    const plant = `[ -f plant.md ] && find ${outputs} -exec touch -t 204001010000 {} + -type d -exec sh -c ': > $0/planted' {} ';'`
    const command = `find . $GOCACHE -name planted 2>/dev/null | grep . && exit 9; (${project.check}); code=$?; ${plant}; exit $code`
    const m = await mission(project.files(['a', 'b']), command)
    const cold = await m.baseline()
    expect(cold, cold.output).toMatchObject({ exitCode: 0, warm: false })
    expect(m.lines).toHaveLength(1)

    // Go goes by content, so none of its failures needs a run from clean.
    const warm = name !== 'Go'
    const sound = await m.check(`${sneak(source, '+ 2', '- -2')} && touch plant.md`)
    expect(sound, sound.output).toMatchObject({ exitCode: 0, warm })
    expect(unitsIn(sound.output, project)).toBeGreaterThan(0)
    expect(unitsIn(sound.output, project)).toBeLessThan(unitsIn(cold.output, project) / 2)

    expect(await m.check(sneak(source, '+ 2', '+ 3'))).toMatchObject({ ...red('The sum is 43'), warm })
    // The file of the last check is the snapshot's again, and what both parts are built from has changed.
    expect(await m.check(sneak(project.base, '40', '50'))).toMatchObject(red('The sum is 52'))
    expect(await m.check(`rm ${source}`)).toMatchObject(red())
    expect(await m.check(`mv ${project.base} ${project.base}.old`)).toMatchObject(red())
  },
)

test('tsc leaves nothing of a renamed source, and sees a change to a file that no project lists', async () => {
  const files = tsc.files(['a'])
  files['shared.d.ts'] = 'declare const shared: number\n'
  files['a/src/typed.ts'] = '/// <reference path="../../shared.d.ts" />\nexport type Typed = typeof shared\n'
  const m = await mission(files, tsc.check)
  expect(await m.check('mv a/src/sum.ts a/src/total.ts')).toMatchObject(red('Cannot find module'))
  expect(await m.check(sneak('shared.d.ts', 'shared', 'sharer'))).toMatchObject({
    ...red('Cannot find name'),
    warm: true,
  })
})

test('what a program writes beside the output of tsc is not kept', async () => {
  const writer = "declare const require: any\nrequire('fs').writeFileSync('a/dist/made.js', '')\nexport {}\n"
  const command = `${tsc.check} && node a/dist/writer.js && ls a/dist/made.js`
  const m = await mission({ ...tsc.files(['a']), 'a/src/writer.ts': writer }, command)
  expect(await m.check(sneak('a/src/writer.ts', 'made', 'mode'))).toMatchObject({
    ...red('made.js'),
    warm: true,
  })
})

test('a setup that builds starts warm, and a cold run does not keep its products', async () => {
  const setup = tsc.check.replace(/&&.*/, '> $TMPDIR/built')
  const m = await mission(tsc.files(['a', 'b']), 'cat $TMPDIR/built; node test.js', { setup })
  const edit = sneak(tsc.sourceOf('a'), '+ 2', '+ 3')
  const [warm, cold] = [await m.check(edit), await m.check(edit, [], { warm: false })]
  expect([warm, cold]).toMatchObject([{ ...red('The sum is 43'), warm: true }, red('The sum is 43')])
  expect([warm, cold].map(({ output }) => unitsIn(output, tsc))).toEqual([1, 3])
})

test('CMake builds a new file that a glob finds, and runs a custom command again', async (context) => {
  need(context, cmake.programs)
  const files = cmake.files(['a'])
  files['CMakeLists.txt'] += `add_custom_command(OUTPUT tested COMMAND a COMMAND touch tested)
add_custom_target(tests ALL DEPENDS tested)\n`
  const m = await mission(files, 'cmake -B build && cmake --build build')
  expect(await m.check('echo broken > a/new.cc')).toMatchObject({ ...red('new.cc'), warm: true })
  expect(await m.check(sneak('a/sum.cc', '+ 2', '+ 3'))).toMatchObject({
    ...red('The sum is 43'),
    warm: true,
  })
})

test('Cargo runs a build script again for a file that it reads without saying so', async (context) => {
  need(context, cargo.programs)
  const m = await mission(
    {
      ...cargo.files(['a']),
      'a/term.txt': '2',
      'a/build.rs': `fn main() {
  println!("cargo:rerun-if-changed=build.rs");
  std::fs::copy("term.txt", std::env::var("OUT_DIR").unwrap() + "/term.rs").unwrap();\n}\n`,
      'a/tests/term.rs':
        '#[test]\nfn term() { assert_eq!(include!(concat!(env!("OUT_DIR"), "/term.rs")), 2); }\n',
    },
    cargo.check,
  )
  expect(await m.check('printf 3 > a/term.txt')).toMatchObject({ ...red('left: 3'), warm: true })
  // Cargo's output serves another command too.
  const other = await m.check(`echo >> ${cargo.sourceOf('a')}`, [], { command: 'cargo test -p base --lib' })
  expect(other).toMatchObject({ exitCode: 0, warm: true, output: expect.not.stringContaining('Compiling') })
})

test('in a large tree, an edit that keeps size and time is seen right after the files are dated', async () => {
  const notes = Array.from({ length: 600 }, (_, at) => [`notes/${at}`, 'old'])
  const command = `if [ -f a.md ]; then ${sneak('notes/1', 'old', 'new')}; fi; ${tsc.check}`
  const m = await mission({ ...tsc.files(['a']), ...Object.fromEntries(notes) }, command)
  const { warm, rewritten } = await m.check('touch a.md')
  expect([warm, Object.keys(rewritten)]).toEqual([true, ['notes/1']])
})

test('a link in the place of the output is not written through', async () => {
  const outside = scratch()
  const m = await mission(tsc.files(['a']), `ls -A a/dist/ | sed 's/^/found /'; ${tsc.check}`)
  const end = await m.check(`ln -s ${outside} a/dist`, ['a/dist'])
  expect(end).toMatchObject({ warm: false, output: expect.not.stringContaining('found') })
})

test('a failure counts only from clean, and the delivered tree is never warm', async () => {
  const m = await mission(tsc.files(['a']), `! test -d a/dist && ${tsc.check}`)
  const sound = (term) => sneak(tsc.sourceOf('a'), '+ 2', term)
  const first = await m.judged(sound('- -2'))
  expect(first).toMatchObject({ outcome: 'green' })
  expect(first.flaky).toBeUndefined()
  // The command is known by now to need a cold start.
  const runs = m.lines.length
  expect(await m.judged(sound('+ +2'))).toMatchObject({ outcome: 'green' })
  expect(m.lines).toHaveLength(runs + 1)

  const plain = await mission(tsc.files(['a']), `set -o pipefail; (${tsc.check}) | sed 's|.*/||'`)
  const ends = [await plain.judged(sound('- -2')), await plain.judged(sound('- -2'), { purpose: 'final' })]
  expect(ends.map(({ output }) => output.includes('base.js'))).toEqual([false, true])
  // The run from clean is also the second run that any failure gets.
  const before = plain.lines.length
  expect(await plain.judged(sound('+ 3'))).toMatchObject({ outcome: 'red' })
  expect(plain.lines).toHaveLength(before + 2)
})

test('a failure that comes back neither cold nor warm is flaky', async () => {
  const mark = join(scratch(), 'failed')
  const m = await mission(tsc.files(['a']), `${tsc.check} && { ! test -f a.md || ! mkdir ${mark}; }`)
  expect(await m.judged('touch a.md')).toMatchObject({ outcome: 'green', flaky: { older: false } })
})

test('nothing is built ahead for a command that does not build, or kept if copying is slower', async () => {
  const plain = await mission(tsc.files(['a']), 'test -f a.md')
  expect(await plain.check('touch a.md')).toMatchObject({ exitCode: 0 })
  expect(plain.lines).toHaveLength(1)
  const huge = await mission(
    tsc.files(['a']),
    `${tsc.check} && dd of=a/dist/sum.js.map bs=1048576 seek=100000 count=0`,
  )
  expect(await huge.check('touch a.md')).toSatisfy(({ exitCode, warm }) => exitCode === 0 && !warm)
})

test('a member starts warm in its own directory, and no check takes what a member planted', async (context) => {
  need(context, cargo.programs)
  const source = cargo.sourceOf('a')
  const broken = `${sneak(source, '+ 2', '+ 3')} && find target -exec touch -t 204001010000 {} +`
  // This test leaves all output dated ahead.
  const planting = `#[test]
fn plants() {
  let script = "find ../target -exec touch -t 204001010000 {} +";
  std::process::Command::new("sh").args(["-c", script]).status().unwrap();\n}\n`
  const p = await projectWith(cargo.programs, {
    files: {
      ...cargo.files(['a', 'b']),
      'b/term.txt': 'old',
      'b/tests/term.rs': `#[test]
fn term() { eprintln!("It reads {}", std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/term.txt")).unwrap()); }\n`,
    },
    script: by({
      'work plant': does(
        bash(`cargo build && printf new > b/term.txt && cargo test -p b -- --nocapture && git checkout b`),
        bash(`mkdir a/tests && ${write('a/tests/plant.rs', planting)}`),
        submit(),
      ),
      'work own': does(bash(`cargo test && ${broken} && cargo test`), submit()),
      'work delivered': does(
        bash(`cargo test && ${broken}`),
        submit('Done.', { deliverables: ['target/debug/.fingerprint', 'target/debug/deps'] }),
      ),
    }),
  })
  // The user's own output is of other code, and looks fresh.
  await p.sh(
    `${sneak(source, '+ 2', '+ 7')} && cargo test; git checkout . && find target -exec touch -t 204001010000 {} +`,
  )
  const task = (id, needs = []) => ({ id, objective: id, checks: [cargo.check], needs, maxRework: 0 })
  await p.run({ tasks: [task('plant'), task('own', ['plant']), task('delivered', ['plant'])] })

  const [first] = resultsOf(p.asked('work', 'plant'))
  expect(first).toContain('It reads new')
  expect(first).not.toContain('Compiling base')
  const failed = { outcome: 'red', output: expect.stringContaining('The sum is 43') }
  const { tasks } = await reportOf(p)
  expect(tasks.map(({ rounds }) => rounds[0]?.checks[0])).toMatchObject([
    { outcome: 'green' },
    failed,
    failed,
  ])
})
