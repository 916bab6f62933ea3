import { existsSync, globSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Ajv } from 'ajv'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { jsonSchemaOf } from '../../schemas/json-schemas.ts'
import { parseProjectFile } from '../../schemas/project-file.ts'
import { root, sourceFolders } from '../../tools/dev/checkout.ts'
import { samplePlan } from '../../tools/sample.ts'
import { cli, launch } from '../support/project.ts'

const filesOf = (...patterns) =>
  globSync(patterns, { cwd: root }).map((path) => [path, readFileSync(join(root, path), 'utf8')])
const pages = filesOf('*.md', 'docs/*.md')
const muster = (...args) => launch([cli, ...args], {}).ended

test('every command has an example, and the docs use only commands and options that exist', async () => {
  const { stdout } = await muster('--help')
  const names = [...stdout.split('Commands:')[1].matchAll(/^ {2}(?!help)([a-z]+)/gm)].map(([, name]) => name)
  const helps = new Map()
  for (const name of names) helps.set(name, (await muster(name, '--help')).stdout)
  expect(names.filter((name) => !helps.get(name).includes(`Example:\n  muster ${name}`))).toEqual([])

  const uses = pages.flatMap(([page, text]) =>
    [...text.matchAll(/(?:^|`|\.\/dev )muster ([a-z]+)([^`\n#|]*)/gm)].map(([, name, rest]) => ({
      page,
      name,
      rest,
    })),
  )
  const isKnown = ({ name, rest }) =>
    helps.has(name) &&
    (rest.replace(/'.*'|".*"/, '').match(/--[a-z-]+/g) ?? []).every((flag) =>
      helps.get(name).includes(`${flag} `),
    )
  expect(uses.filter((use) => !isKnown(use))).toEqual([])
  expect(
    names.filter((name) => !uses.some((use) => use.page === 'docs/cli.md' && use.name === name)),
  ).toEqual([])
})

test('every link in the docs leads to a file and a heading', () => {
  const anchorsOf = (file) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\d -]/gu, '')
        .replaceAll(' ', '-'),
    )
  const links = pages.flatMap(([page, text]) =>
    [...text.matchAll(/(?:\]\(|src=")(?!https?:)([^)"]+)/g)].map(([, link]) => [page, link]),
  )
  expect(links.length).toBeGreaterThan(20)
  const leads = ([page, link]) => {
    const [path, anchor] = link.split('#')
    const file = join(root, path ? join(dirname(page), path) : page)
    return existsSync(file) && (!anchor || anchorsOf(file).includes(anchor))
  }
  expect(links.filter((link) => !leads(link))).toEqual([])
})

test('the list of error codes and the source agree', () => {
  const source = filesOf(...sourceFolders.map((folder) => `${folder}/**/*.{ts,tsx}`))
    .map(([, text]) => text)
    .join('')
  const raised = [...source.matchAll(/(?:refus\w+\(\s*|\bcode: )'([a-z]+(?:_[a-z]+)+)'/g)].map(
    ([, code]) => code,
  )
  const listed = [...readFileSync(join(root, 'docs/errors.md'), 'utf8').matchAll(/^\| (`[^|]*)\|/gm)].flatMap(
    ([, cell]) => cell.match(/\w+/g),
  )
  expect([...new Set(raised)].filter((code) => !listed.includes(code))).toEqual([])
  expect(listed.filter((code) => !source.includes(`'${code}'`))).toEqual([])
})

test('the JSON Schemas take what the validators take', () => {
  const fits = (name, value) => new Ajv({ strict: false }).validate(JSON.parse(jsonSchemaOf(name)), value)
  expect([fits('plan', samplePlan), fits('plan', { ...samplePlan, task: [] })]).toEqual([true, false])
  expect([fits('config', { checkMinutes: 5 }), fits('config', { checkMinutes: 'five' })]).toEqual([
    true,
    false,
  ])
})

test('the JSON Schema of muster.yaml takes its example, and no key of the config alone', () => {
  const fits = new Ajv({ strict: false }).compile(JSON.parse(jsonSchemaOf('project')))
  const example = parse(
    /```yaml\n(.*?)```/s.exec(readFileSync(join(root, 'docs/project-file.md'), 'utf8'))[1],
  )
  expect(parseProjectFile(example).checks).toHaveLength(2)
  expect([fits(example), fits({ allowUnconfined: true })]).toEqual([true, false])
})

test('too old a Node gets a clear message', async () => {
  const older = `data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '22.18.0' })`
  expect(await launch([process.execPath, '--import', older, cli, 'status'], {}).ended).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^\[node_too_old\] This is Node 22\.18\.0/),
  })
})
