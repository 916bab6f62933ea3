import { FileTree } from './file-tree.ts'
import { git, GitError, joinRaw, records, run, shown, withEnv, type GitContext } from './git.ts'
import type { Difference, GitStore } from './store.ts'
import { kindFor, type Pack, type Version } from './versions.ts'

const convertingAttribute = /^(filter|ident|working-tree-encoding) (?!unset$)|^eol (?!lf$)/
const convertingSetting = /^core\.(autocrlf(?! (false|input)$)|eol(?! (lf|native)$))/m

/** Tests whether a checkout may give anything other than a file with the blob's bytes. */
async function conversions(context: GitContext, files: readonly Difference[]) {
  const input = joinRaw(files.map(({ path }) => path))
  const asking = ['check-attr', '--cached', '--all', '-z', '--stdin']
  const [fields, settings] = await Promise.all([
    records(withEnv(context, { GIT_FLUSH: '0' }), asking, { input }),
    git(context, ['config', '--get-regexp', '^core\\.(autocrlf|eol)$'], { accept: [1] }),
  ])
  const converted = new Set(
    fields.filter((_, at) => at % 3 === 0 && convertingAttribute.test(`${fields[at + 1]} ${fields[at + 2]}`)),
  )
  const convertsAll = convertingSetting.test(settings)
  return ({ path, mode }: Difference): boolean => convertsAll || converted.has(path) || mode === '120000'
}

/** Git writes the blobs straight into the pack, each after a line that gives its size. */
async function addBlobs(context: GitContext, pack: Pack, files: readonly Difference[]): Promise<Version[]> {
  if (files.length === 0) return []
  let next = pack.size
  const input = files.map(({ object }) => `${object}\n`).join('')
  await run(context, ['cat-file', '--batch', '--buffer'], { input, output: pack.descriptor })
  return new FileTree(context.cwd).map(files, ({ path, object, mode }) => {
    const header = pack.lineAt(next)
    if (!header.startsWith(`${object} blob `)) throw new GitError(`Git lacks the content of ${shown(path)}`)
    const [offset, size] = [next + header.length + 1, Number(header.split(' ')[2])]
    next = offset + size + 1
    return { kind: kindFor(parseInt(mode, 8)), identity: pack.hash(offset, size), offset, size }
  })
}

async function addCheckedOut(context: GitContext, pack: Pack, files: readonly Difference[]) {
  if (files.length === 0) return []
  const paths = files.map(({ path }) => path)
  await git(context, ['checkout-index', '-z', '--stdin'], { input: joinRaw(paths) })
  return pack.add(new FileTree(context.cwd), paths)
}

/** Adds files of `tree` to a pack as Git would check them out, and returns their versions by raw name. */
export function render(store: GitStore, tree: string, files: readonly Difference[], pack: Pack) {
  // Reading the tree into an index also refuses names that must never be written, such as `.git`.
  return store.withIndex(tree, async (context) => {
    const isConverted = await conversions(context, files)
    const [plain, converted] = [files.filter((file) => !isConverted(file)), files.filter(isConverted)]
    const versions = [
      await addBlobs(context, pack, plain),
      await addCheckedOut(context, pack, converted),
    ].flat()
    return new Map([...plain, ...converted].map(({ path }, at) => [path, versions[at]!]))
  })
}
