import { lstatSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { stringify } from 'yaml'
import { projectFileName } from '../../schemas/project-file.ts'
import { messageOf, refusal } from '../../support/refusal.ts'
import { bullets, paragraphs } from '../../support/text.ts'
import { findChecks } from './find-checks.ts'
import { repositoryRootOf } from '../lookup.ts'
import { show, type GlobalOptions } from '../output.ts'

const fileText = (checks: readonly string[]): string =>
  `# Every Muster mission in this repository must pass these checks. "muster doctor" tries them.
${stringify({ checks }, { lineWidth: 0 })}
# If they need generated files that Git ignores, or a service:
# setup: make generate && ./scripts/start-database
# teardown: ./scripts/stop-database
`

export async function initCommand(options: GlobalOptions): Promise<void> {
  const root = repositoryRootOf(options)
  const path = join(root, projectFileName)
  if (lstatSync(path, { throwIfNoEntry: false }))
    throw refusal('project_file_exists', `${path} exists already.`, 'Edit it, or delete it to start again.')
  const found = await findChecks(root)
  if (found.length === 0)
    throw refusal(
      'no_checks_found',
      `No test or lint command was found at the top of ${root}, in package.json, a Makefile, or the files of Cargo, Go, Maven, Gradle or Python.`,
      `Write ${projectFileName} yourself, with a line such as: checks: [./run-tests.sh]`,
    )
  const checks = found.map(({ command }) => command)
  try {
    writeFileSync(path, fileText(checks), { flag: 'wx' })
  } catch (error) {
    const what = `${path} cannot be written: ${messageOf(error)}.`
    throw refusal('project_file_unwritable', what, 'Check that you may write there.', error)
  }
  show(options, { path, checks }, () =>
    paragraphs(
      bullets(
        `Wrote ${path}, with these checks:`,
        found.map(({ command, source }) => `${command}  (from ${source})`),
      ),
      'None has been run. "muster doctor" tries them in a workspace. Edit the file as you like, and commit it.',
    ),
  )
}
