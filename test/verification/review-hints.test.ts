import { expect, test } from 'vitest'
import { reviewHints } from '../../verification/review-hints.ts'

async function hints(path, before, after) {
  const status = before === undefined ? 'added' : after === undefined ? 'deleted' : 'modified'
  const work = { base: 'before', commit: 'after', changes: [{ path, status }] }
  const read = async (commit) => (commit === 'before' ? before : after)
  return (await reviewHints(work, { read })).map(({ kind, remark }) => `${kind}: ${remark}`)
}

test.each([
  [
    'package.json',
    '{"dependencies": {"old": "1"}}',
    '{"scripts": {"x": "y"}, "dependencies": {"old": "2"}, "devDependencies": {"new": "1"}}',
  ],
  [
    'a/Cargo.toml',
    '[dependencies]\nold = "1"',
    '[dependencies]\nold = "2"\n[target.x.dev-dependencies.new]\nversion = "1"',
  ],
  [
    'pyproject.toml',
    '[project]\ndependencies = ["old"]',
    '[project]\ndependencies = ["old>=2"]\n[project.optional-dependencies]\nextra = ["new[a]>1"]',
  ],
  ['requirements-dev.txt', undefined, '# Tools\n-r base.txt\nnew==1'],
  [
    'go.mod',
    'module m\nrequire old v1.0.0',
    'module m\nrequire (\n\told v1.1.0\n\tnew v1.0.0\n\tdeep v1.0.0 // indirect\n)',
  ],
  ['Gemfile', "gem 'old'", "gem 'old', '2'\ngem 'new'"],
])('a new dependency in %s is named', async (path, before, after) => {
  for (const text of [after, `\uFEFF${after.replaceAll('\n', '\r\n')}`])
    expect(await hints(path, before, text)).toEqual(['dependency added: new'])
})

test('so is one of Maven or Gradle, and a broken manifest is left to its own tool', async () => {
  const pom = '<dependency>\n <groupId>org.x</groupId>\n <artifactId>new</artifactId></dependency>'
  expect(await hints('pom.xml', '', pom)).toEqual(['dependency added: org.x:new'])
  expect(await hints('build.gradle.kts', '', 'api("org.x:new:1.0")')).toEqual(['dependency added: org.x:new'])
  expect(await hints('package.json', '{}', '{"dependencies":')).toEqual([])
})

test.each([
  [
    'a.ts',
    'export function kept(a: A, b: B) { return 1 }\nexport const edited = (a) => a\nexport { Gone }\nfunction inner() {}',
    'export function kept(\n  a: A,\n  b: B,\n) { return 2 }\nexport const edited = (a, b) => a\nexport const fresh = 1',
  ],
  [
    'a.py',
    'def kept(a):\n  1\ndef edited(a):\n  1\nclass Gone:\n  1\ndef _inner(): 1',
    'def kept(a):\n  2\ndef edited(a, b=1):\n  1',
  ],
  [
    'a.rs',
    'pub fn kept() { 1 }\npub fn edited() -> u8 {}\npub struct Gone;\nfn inner() {}',
    'pub fn kept() { 2 }\npub fn edited() -> u16 {}',
  ],
  [
    'A.java',
    'public class A {\n  public int edited(int a) {}\n  public class Gone {}\n  private int inner() {}',
    'public class A {\n  public long edited(int a) {}',
  ],
])('a changed interface in %s is named, and a changed body or layout is not', async (path, before, after) => {
  expect(await hints(path, before, after)).toEqual(['interface changed: removed: Gone; changed: edited'])
  expect(await hints(`test/${path}`, before, after)).toEqual([])
})

test('the fields of a type and the names in module.exports count too', async () => {
  const before =
    'export interface A {\n  a: 1\n  b: 2\n}\nexport type B = 1 | 2\nmodule.exports = { x: one, y }'
  const after =
    'export interface A {\n  a: 1\n}\nexport type B =\n  | 1 // One\n  | 2\nmodule.exports = { x: two }'
  expect(await hints('a.ts', before, after)).toEqual(['interface changed: removed: y; changed: A'])
})

test('a deleted file removes all that it exports', async () => {
  const source = 'func (s *S) Open() {}\nfunc inner() {}\ntype S struct {}'
  expect(await hints('a.go', source, undefined)).toEqual(['interface changed: removed: Open, S'])
})
