import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { loadConfig, loadConfigFile } from '../../app/config/load.ts'
import { memberPolicy } from '../../app/config/member-policy.ts'
import { parseConfig } from '../../schemas/config.ts'
import { scratch } from '../support/scratch.ts'
import { stage, text } from './fixtures.ts'

const one = (description) => ({ description })
const limits = { maxAgents: 1, maxConcurrent: 1, deadlineMs: 1000, maxOutputBytes: 1000 }
const solo = {
  description: 'd',
  stages: [stage('a', 'm')],
  completion: text('a'),
  limits,
  memberFailure: 'fail',
}

describe('the document', () => {
  test('gives three specialists when it lists none, and only its own when it does', () => {
    expect(parseConfig(undefined)).toMatchObject({ defaultSpecialist: 'quick', enableStrategies: false })
    expect(Object.keys(parseConfig({ checkMinutes: 1 }).specialists)).toEqual(['quick', 'deep', 'review'])
    expect(Object.keys(parseConfig({ profiles: { mine: one('d') } }).specialists)).toEqual(['mine'])
  })

  test('means the same in either spelling, with a hint for each old key', () => {
    const old = parseConfig({
      configVersion: 2,
      defaultProfile: 'p',
      profiles: { p: one('d') },
      teams: { t: { description: 'd', members: { m: { profile: 'p' } } } },
      strategies: { s: { ...solo, team: 't' } },
    })
    const current = parseConfig({
      configVersion: 3,
      defaultSpecialist: 'p',
      specialists: { p: one('d') },
      cohorts: { t: { description: 'd', members: { m: { specialist: 'p' } } } },
      strategies: { s: { ...solo, cohort: 't' } },
    })
    expect({ ...old, hints: [] }).toEqual(current)
    expect(old.hints).toHaveLength(5)
    expect(JSON.parse(JSON.stringify(old))).toStrictEqual(old)
  })

  test.each([
    [
      { profiles: { a: { description: 'd', maxDeph: 1 } } },
      'profiles.a.maxDeph is not a known field. Did you mean "maxDepth"?',
    ],
    [
      { catalogLayers: [{ id: 'a', disable: { team: [] } }] },
      'catalogLayers[0].disable.team is not a known field. Did you mean "teams"?',
    ],
    [{ budget: { token: 1 } }, 'budget.token is not a known field. Did you mean "tokens"?'],
    [{ configVersion: 4 }, 'configVersion must be 1, 2 or 3, not 4'],
    [{ guidance: null }, 'guidance must be text, not null'],
    [{ specialists: { Big: one('d') } }, 'specialists.Big cannot be "Big"'],
    [{ specialists: {}, profiles: {} }, 'specialists and profiles are two spellings'],
    [{ defaultSpecialist: 'constructor' }, '"constructor" is not defined'],
    [{ defaultSpecialist: 'quik' }, 'Did you mean "quick"?'],
    [{ strategies: { s: solo } }, 'strategies.s.cohort is missing'],
    [{ catalogLayers: [{ id: 'a' }, { id: 'a' }] }, '"a" is used twice'],
    [
      { catalogLayers: [{ id: 'a', specialists: { x: one('d') }, disable: { specialists: ['x'] } }] },
      'which the same layer defines',
    ],
    [
      {
        specialists: {
          a: { description: 'd', agentOptions: {}, routes: [{ id: 'r', provider: 'p', model: 'm' }] },
        },
      },
      'cannot be combined',
    ],
    [{ resourceRoots: { up: '../secrets' } }, '[path_not_confined] resourceRoots.up'],
    [{ specialists: { a: { description: 'd', promptFiles: [{ root: 'r', path: 'a' }] } } }, '[unknown_root]'],
  ])('refuses %j', (document, message) => {
    expect(() => parseConfig(document)).toThrow(message)
  })

  test('lets later layers replace, disable and revive entries', () => {
    const { specialists, origins } = parseConfig({
      catalogLayers: [
        'external-agents',
        { id: 'base', specialists: { a: { description: 'first', persona: 'p' }, b: one('b'), c: one('c') } },
        { id: 'site', specialists: { a: one('second') }, disable: { profiles: ['b', 'c', 'pi'] } },
      ],
      specialists: { c: one('revived') },
    })
    expect(specialists.a.description).toBe('second')
    expect(specialists.a.persona).toBeUndefined()
    expect(specialists.c.description).toBe('revived')
    expect(specialists.codex.subagentProvider).toBe('codex')
    expect([specialists.b, specialists.pi]).toEqual([undefined, undefined])
    expect(origins.specialists).toMatchObject({ a: 'site', b: 'site', c: 'config', codex: 'external-agents' })
  })
})

describe('files', () => {
  const base = scratch()
  mkdirSync(join(base, 'prompts', 'folder'), { recursive: true })
  const put = (name, content) => writeFileSync(join(base, 'prompts', name), content)
  put('windows.md', '\uFEFFOne {{x}}\r\nTwo')
  put('latin.md', Buffer.from([0x63, 0xe9]))
  put('nul.md', 'a\0b')
  put('long.md', 'x'.repeat(60))
  symlinkSync('windows.md', join(base, 'prompts', 'link.md'))
  symlinkSync('.', join(base, 'prompts', 'through'))
  const reading = (...paths) => ({
    resourceRoots: { own: 'prompts' },
    maxResourceBytes: 100,
    specialists: {
      a: { description: 'd', persona: 'Hello', promptFiles: paths.map((path) => ({ root: 'own', path })) },
    },
  })

  test('prompt files follow the persona', async () => {
    const loaded = await loadConfig(reading('windows.md'), base)
    expect(memberPolicy(loaded, 'a').persona).toBe('Hello\n\nOne {{x}}\nTwo')
  })

  test.each([
    [['latin.md'], 'prompt_file_not_text'],
    [['nul.md'], 'prompt_file_not_text'],
    [['link.md'], 'prompt_file_linked'],
    [['through/windows.md'], 'prompt_file_linked'],
    [['folder'], 'prompt_file_unreadable'],
    [['gone.md'], 'prompt_file_unreadable'],
    [['long.md', 'long.md'], 'prompt_file_too_large'],
    [['/windows.md'], 'path_not_confined'],
  ])('%j is refused as %s', async (paths, code) => {
    await expect(loadConfig(reading(...paths), base)).rejects.toMatchObject({ code })
  })

  test('a config file may be a list of plugin rows, saved on Windows', async () => {
    const path = join(base, 'rows.yml')
    writeFileSync(
      path,
      '\uFEFF# rows\r\n- name: other\r\n- name: dsh-muster\r\n  config:\r\n    toolName: ask\r\n',
    )
    expect((await loadConfigFile(path)).toolName).toBe('ask')
    await expect(loadConfigFile(join(base, 'gone.yml'))).rejects.toMatchObject({
      code: 'unreadable_document',
    })
  })
})

describe('a mission member', async () => {
  const loaded = await loadConfig(
    {
      specialists: {
        routed: {
          description: 'd',
          failover: false,
          routes: [{ id: 'r', provider: 'p', model: 'm', reasoningEffort: 'high' }],
        },
        cheap: { description: 'd', agentOptions: { model: 'small' } },
        reader: { description: 'd', toolFilter: { allow: ['read', 'grep'] } },
        tester: { description: 'd', toolFilter: { deny: ['write', 'edit'] }, readOnly: false },
        outside: { description: 'd', subagentProvider: 'codex' },
      },
    },
    '.',
  )

  test('takes the policy of its specialist', () => {
    expect(memberPolicy(loaded, undefined)).toEqual({ routes: [], failover: true, readOnly: false })
    expect(memberPolicy(loaded, 'routed')).toEqual({
      routes: [{ provider: 'p', model: 'm', reasoningEffort: 'high' }],
      failover: false,
      readOnly: false,
    })
    const inherited = { provider: 'p', model: 'large', reasoningEffort: 'high' }
    expect(memberPolicy(loaded, 'cheap', inherited).routes).toEqual([{ provider: 'p', model: 'small' }])
    expect(memberPolicy(loaded, 'reader')).toMatchObject({ allow: ['read', 'grep'], readOnly: true })
    expect(memberPolicy(loaded, 'tester').readOnly).toBe(false)
  })

  test('cannot be an unknown or an external specialist', () => {
    expect(() => memberPolicy(loaded, 'ruoted')).toThrow('Did you mean "routed"?')
    expect(() => memberPolicy(loaded, 'outside')).toThrow('[unusable_specialist]')
  })
})
