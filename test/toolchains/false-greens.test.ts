// Tools that remember an earlier run must not pass a check on the strength of other code.
import { mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { by, reportOf, writes } from '../missions/support.ts'
import { task } from '../support/project.ts'
import { writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { cargo, maven, plugins } from './kinds.ts'
import { goMod, need, pom, projectWith, write } from './support.ts'

/** Runs tasks that get one round each, and returns the checks of each. */
async function checksOf(p, ...tasks) {
  await p.run({ tasks: tasks.map((each) => ({ ...each, maxRework: 0 })) })
  return (await reportOf(p)).tasks.map(({ rounds }) => rounds[0]?.checks)
}

const green = { outcome: 'green' }
const red = (text) => ({ outcome: 'red', output: expect.stringContaining(text) })

test.for([
  ['CARGO_TARGET_DIR', (target) => ({ env: { CARGO_TARGET_DIR: target } })],
  [
    "a config's target-dir",
    (target) => ({ files: { 'config.toml': `[build]\ntarget-dir = "${target}"\n` } }),
  ],
])('Cargo judges the code of each check when %s names one folder for all', async ([, naming], context) => {
  need(context, cargo.programs)
  const target = mkdtempSync('/tmp/muster-test-')
  onTestFinished(() => rmSync(target, { recursive: true, force: true }))
  const [home, signs] = [scratch(), scratch()]
  const { env, files = {} } = naming(target)
  writeFiles(home, files)
  const edit = (term) => writes(write(cargo.sourceFile, cargo.source([], term)))
  const p = await projectWith(cargo.programs, {
    files: { ...cargo.files(), [cargo.sourceFile]: cargo.source([], '42') },
    env: { CARGO_HOME: home, CARGO_TARGET_DIR: undefined, ...env },
    // With the folder open, as where /tmp cannot be private, the sandbox does not keep the builds apart.
    config: { parallelChecks: 2, writablePaths: [target, signs] },
    script: by({ 'work sound': edit('41 + 1'), 'work broken': edit('43') }),
  })
  await p.sh('cargo generate-lockfile')

  // Cargo goes by time, so the broken file must be there before the sound one is built.
  const after = (sign) => `until [ -e ${join(signs, sign)} ]; do sleep .1; done`
  // The quotes hide Cargo from warm builds, whose run on the snapshot would give the signs too early.
  const checks = await checksOf(
    p,
    task('sound', { checks: [`trap 'touch ${signs}/built' EXIT; ${after('written')}; "cargo" test`] }),
    task('broken', { checks: [`touch ${signs}/written; ${after('built')}; "cargo" test`] }),
  )
  expect(checks).toMatchObject([[green], [red('The sum is 43')]])
  expect(readdirSync(target)).toEqual([])
})

test('a Go test that was green is red once the script that it runs is broken', async (context) => {
  need(context, ['go'])
  const p = await projectWith(['go'], {
    files: {
      'go.mod': goMod('script'),
      'greet.sh': 'echo hello\n',
      'script_test.go': `package script

import (
	"os/exec"
	"testing"
)

func TestScript(t *testing.T) {
	if err := exec.Command("sh", "greet.sh").Run(); err != nil {
		t.Fatal(err)
	}
}
`,
    },
    env: { GOMODCACHE: scratch() },
    // Both checks get the same directory and build cache.
    config: { parallelChecks: 1 },
    script: by({ 'work broken': writes('echo exit 7 > greet.sh') }),
  })
  const checks = ['go test ./...']
  expect(
    await checksOf(p, task('sound', { checks }), task('broken', { checks, needs: ['sound'] })),
  ).toMatchObject([[green], [red('exit status 7')]])
})

test('what one check installs with Maven is not there for the next', async (context) => {
  need(context, maven.programs)
  const parent =
    '<parent><groupId>test.muster</groupId><artifactId>base</artifactId><version>1.0.0</version><relativePath/></parent>'
  const p = await projectWith(maven.programs, {
    files: {
      'pom.xml': pom('base', `<packaging>pom</packaging>${plugins({ install: '3.1.2' })}`),
      'child.xml': pom('child', parent),
    },
    env: maven.user(scratch()).env,
    config: { parallelChecks: 1 },
  })
  const isInstalled = 'mvn -B -q -o -f child.xml validate'
  const checks = [1, 2].map((n) => `! ${isInstalled} && mvn -B -q install && ${isInstalled} # ${n}`)
  expect(await checksOf(p, task('a', { checks }))).toMatchObject([[green, green]])
})
