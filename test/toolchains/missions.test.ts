// The same mission on a project of each kind, with its real tools and no config.
import { hash } from 'node:crypto'
import { readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { bash } from '../../tools/scripted-model.ts'
import { by, does, reportOf, resultsOf, rounds } from '../missions/support.ts'
import { submit } from '../support/project.ts'
import { git, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { kinds } from './kinds.ts'
import { startRegistry } from './registry.ts'
import { need, projectWith, write } from './support.ts'

/** What each entry below these folders holds, by path. */
const contentsOf = (...folders: string[]) =>
  Object.fromEntries(
    folders
      .flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }))
      .map((entry) => {
        const path = join(entry.parentPath, entry.name)
        if (entry.isSymbolicLink()) return [path, readlinkSync(path)]
        return [path, entry.isFile() && hash('sha1', readFileSync(path))]
      }),
  )

/** An author that reads its command's output before it submits, so that a failure can show that output. */
const runs = (command: string) => does(bash(command), submit())

test.for(Object.entries(kinds))(
  '%s: a broken edit is red, and a sound one and a new dependency are applied',
  { timeout: 600_000 },
  async ([, kind], context) => {
    need(context, kind.programs)
    const { sourceFile, source, reinstall = 'true' } = kind
    const registry = await startRegistry()
    const { url } = registry
    const home = scratch()
    const user = kind.user(home, url)
    const last = source(['cached', 'added'], '0')
    const p = await projectWith(kind.programs, {
      files: { ...kind.files(url), [sourceFile]: source(['cached'], '2') },
      env: user.env,
      path: user.path,
      script: by({
        'work edit': rounds(
          runs(`${reinstall} && ${write(sourceFile, source(['cached'], '1 + 2'))}`),
          runs(write(sourceFile, source(['cached'], '1 + 1'))),
        ),
        'work add': runs(`${kind.add} && ${write(sourceFile, last)}`),
      }),
    })
    writeFiles(home, user.files ?? {})
    const cached = kind.publish('cached', 40, url)
    registry.offered = cached
    await p.sh(kind.install)
    git(p.root, 'add', '-A')
    git(p.root, 'commit', '-q', '--allow-empty', '-m', 'Install')
    // From here on, only the user has `cached`, and only the registry has `added`.
    registry.offered = kind.publish('added', 2, url)
    if (kind.staysListed) registry.offered[kind.staysListed] = cached[kind.staysListed]
    const before = contentsOf(home, p.root)

    const checks = [kind.check]
    const { json, stderr } = await p.run({
      ...kind.services?.(url),
      tasks: [
        { id: 'edit', objective: 'Spell out the term', checks },
        { id: 'add', objective: 'Take the term from a package', checks, needs: ['edit'] },
      ],
    })
    const report = await reportOf(p)
    const story = [stderr, ...resultsOf(p.asked('work')), JSON.stringify(report.tasks)].join('\n')
    expect(json, story).toMatchObject({ state: 'completed', tasks: [{ reworks: 1 }, { reworks: 0 }] })
    expect(report.tasks[0].rounds[0].checks, story).toMatchObject([
      { outcome: 'red', output: expect.stringContaining('The sum is 43') },
    ])
    expect(contentsOf(home, p.root)).toEqual(before)
    // An author gets the snapshot's dependencies ready built. Of these tools, Cargo says so if it does not.
    expect(resultsOf(p.asked('work', 'add')).join()).not.toContain('Compiling cached')

    expect((await p.muster('apply')).code).toBe(0)
    expect(p.read(sourceFile), story).toBe(last)
    expect(p.read(kind.manifest)).toContain('added')
    expect(git(p.root, 'ls-files', '--others', '--exclude-standard')).toBe('')
    if (!kind.services) return
    // Muster would end a server anyway, so the setup and the teardown each tell the registry.
    const count = (path) => registry.asked.filter((asked) => asked === path).length
    expect(count('/started')).toBeGreaterThan(0)
    expect(count('/stopped')).toBe(count('/started'))
  },
)
