import { lstatSync } from 'node:fs'
import { join } from 'node:path'
import { parseProjectFile, projectFileName, type ProjectFile } from '../../schemas/project-file.ts'
import { mapValues } from '../../specialists/layers.ts'
import { refusal, Refusal } from '../../support/refusal.ts'
import { readDocument } from '../read-document.ts'
import { loadConfig, type LoadedConfig } from './load.ts'

/** The muster.yaml in the user's checkout, as it is now. Every fault of a refusal names the file. */
export async function readProjectFile(root: string): Promise<ProjectFile> {
  const path = join(root, projectFileName)
  const found = lstatSync(path, { throwIfNoEntry: false })
  // A link could lead to any file of the user's, which a refusal would then quote.
  if (found && !found.isFile())
    throw refusal('unreadable_document', `${path} is a link or a folder.`, 'Make it a plain file.')
  const document = found && (await readDocument(path))
  try {
    const parsed = parseProjectFile(document)
    const { specialists, resourceRoots } = parsed
    return { ...parsed, prompts: (await loadConfig({ specialists, resourceRoots }, root)).prompts }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
    throw new Refusal(error.faults.map((fault) => ({ ...fault, what: `${path}: ${fault.what}` })))
  }
}

/** The file fills in what the user's own config leaves open. */
export function withProjectFile(own: LoadedConfig, project: ProjectFile): LoadedConfig {
  const { settings } = own
  return {
    ...own,
    settings: {
      ...settings,
      budget: { ...project.budget, ...settings.budget },
      taskBudget: { ...project.taskBudget, ...settings.taskBudget },
      checkMinutes: own.writtenCheckMinutes ?? project.checkMinutes ?? settings.checkMinutes,
    },
    specialists: { ...project.specialists, ...own.specialists },
    prompts: { ...project.prompts, ...mapValues(own.specialists, () => []), ...own.prompts },
  }
}
