import { makeChecks, packageChecks } from './scripts.ts'
import { toolchainChecks } from './toolchains.ts'
import { TopFolder, type FoundCheck } from './top-folder.ts'

/** The checks that the files at a repository's top suggest. Nothing is run. */
export async function findChecks(root: string): Promise<FoundCheck[]> {
  const top = new TopFolder(root)
  const targets = makeChecks(top)
  // A make target knows the project's flags, so it takes the place of a tool's usual command.
  const usual = toolchainChecks(top).filter(
    ({ purpose }) => !targets.some((each) => each.purpose === purpose),
  )
  const all = [...(await packageChecks(top)), ...usual, ...targets]
  return all.filter(
    ({ command }) => !targets.some((target) => target.command !== command && target.runs?.includes(command)),
  )
}
