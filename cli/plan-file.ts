import { readProjectFile } from '../app/config/project-file.ts'
import { readDocument } from '../app/read-document.ts'
import { parsePlan } from '../schemas/plan-check.ts'
import type { ParsedPlan } from '../schemas/plan.ts'
import { findRepositoryRoot } from './lookup.ts'
import type { GlobalOptions } from './output.ts'

/** Where a plan runs: in `--repo`, else in its own `workspace`, else here. */
export function placeOf(plan: unknown, { repo }: GlobalOptions): GlobalOptions {
  const { workspace } = Object(plan) as { workspace?: unknown }
  return { repo: repo ?? (typeof workspace === 'string' ? workspace : undefined) }
}

/** Validates a plan as its launch would. Outside a repository, it must do without a muster.yaml. */
export async function checkPlan(plan: unknown, options: GlobalOptions): Promise<ParsedPlan> {
  const root = findRepositoryRoot(placeOf(plan, options))
  return parsePlan(plan, root === undefined ? [] : (await readProjectFile(root)).checks)
}

export const readCheckedPlan = async (path: string, options: GlobalOptions): Promise<ParsedPlan> =>
  checkPlan(await readDocument(path), options)
