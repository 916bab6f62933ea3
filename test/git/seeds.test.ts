import { expect, test } from 'vitest'
import { toolchains } from '../../adapters/git/seeds/toolchains.ts'

const cargo = toolchains.find(({ name }) => name === 'cargo')
const unit = (kind, name) => `target/debug/${kind}/${name}-0123456789abcdef`
const manifests = new Map([
  ['Cargo.toml', '[package]\nname = "app"'],
  ['vendor/dep/Cargo.toml', '[package]\nname = "dep"'],
])

test.each([
  ['a vendored source', 'vendor/dep/src/lib.rs', [], ['dep']],
  ['a document', 'docs/guide.md', [], []],
  ['a document that a build script may read', 'docs/guide.md', [unit('build', 'app')], ['app', 'dep']],
])("after an edit of %s, Cargo's seed loses the right packages", (_, path, more, stale) => {
  const files = [unit('.fingerprint', 'app'), unit('.fingerprint', 'dep'), ...more].map(
    (each) => `${each}/file`,
  )
  const gone = cargo.stale([{ path, status: 'modified' }], { files, manifests })
  expect(gone.filter((each) => each.includes('.fingerprint'))).toEqual(
    stale.map((name) => unit('.fingerprint', name)),
  )
})
