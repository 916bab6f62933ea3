import { expect, test } from 'vitest'
import { installerFor } from '../../adapters/git/installers.ts'

/** The installer for `changed`, in a project that has those manifests and `others`. */
const installer = (changed: string[], others: string[], installed: string[] = []) =>
  installerFor(changed, Object.fromEntries([...changed, ...others].map((path) => [path, 'id'])), installed)

test("a workspace's packages are installed once, from its top, by the owner of the lockfile", () => {
  const changed = ['packages/a/package.json', 'packages/b/package.json']
  const installed = ['node_modules', 'packages/a/node_modules']
  expect(installer(changed, ['package.json', 'pnpm-lock.yaml'], installed)).toBe('pnpm install')
})

test('what a fixture names is not installed', () => {
  const fixture = ['test/fixtures/app/package.json', 'test/fixtures/app/yarn.lock']
  expect(installer(fixture, ['package.json'], ['node_modules'])).toBe('npm install')
  expect(installer(['tests/app/requirements.txt'], [])).toBeUndefined()
  expect(installer(['docs/requirements.txt'], [])).toContain('pip install -r ./docs/requirements.txt')
})

test('a subproject is installed in its own folder if the user has done so, or if nothing is above it', () => {
  const site = ['web site/package.json', 'web site/yarn.lock']
  const inFolder = "(cd './web site' && yarn install)"
  expect(installer(site, ['package.json'], ['node_modules', 'web site/node_modules'])).toBe(inFolder)
  expect(installer(site, [])).toBe(inFolder)
})
