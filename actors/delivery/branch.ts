// A branch that is fit for a pull request: it starts at the user's commit, and holds nothing of theirs unasked.
import { isOrIsIn } from '../../support/paths.ts'
import { faultText, refusal } from '../../support/refusal.ts'
import { counted, lines, someOf } from '../../support/text.ts'
import type { CommandResult } from '../mission/command-result.ts'
import { inStyle } from '../mission/commit-message.ts'
import type { Revision } from '../ports/repository.ts'
import { givenOf } from '../runtime/deliveries.ts'
import type { Given, Landed } from '../runtime/facts.ts'
import type { ApplyRequest } from './apply.ts'
import { checksFor, confirm, notNeeded, type DeliveryContext } from './confirm.ts'
import { completed, replay } from './rebase.ts'
import { commitsOf, givenBefore, select, type Selection } from './selection.ts'

export interface BranchRequest extends ApplyRequest {
  name: string
  /** The user's uncommitted files or folders that the branch should hold too. */
  include?: string[] | undefined
}

/** The mission's own commits, from `start` on. */
interface Line {
  selection: Selection
  start: Revision
  history: Landed[]
  head: Revision
}

const askToInclude = 'Commit them and run `muster sync`, or put them on the branch with --include PATH.'

/** The user's own edits that the mission started from. */
async function uncommittedIn(
  { driver, repository }: DeliveryContext,
  selection: Selection,
): Promise<string[]> {
  const { base } = selection
  if (!base.dirty) return []
  const since = async (commit: string) =>
    base.head === null
      ? repository.files(commit)
      : (await repository.changes(base.head, commit)).map(({ path }) => path)
  // A sync takes delivered work out of the snapshot, also work that the user has committed.
  const found = driver.ledger.deliveries.given.find((each) => each.base === base.commit && each.isSnapshot)
  const [paths, real] = await Promise.all([since(base.commit), found && since(found.commit)])
  return real ? [...new Set(paths).intersection(new Set(real))] : paths
}

async function lineOf(context: DeliveryContext, selection: Selection, included: string[]): Promise<Line> {
  const {
    driver: { ledger },
    repository,
  } = context
  const { base, head } = selection
  const start = await repository.committed(
    base,
    included,
    inStyle(ledger, included.length > 0 ? 'Add earlier edits' : 'Start the history'),
  )
  const given = commitsOf(givenBefore(ledger, selection).filter(({ isSnapshot }) => isSnapshot))
  const whole = await repository.graft({ base: base.commit, result: head.commit, given }, start.commit)
  if (whole.conflicts.length > 0)
    throw refusal(
      'depends_on_uncommitted',
      `The result builds on your uncommitted edits to ${someOf(whole.conflicts)}. No branch was written.`,
      askToInclude,
    )
  const history = await completed(
    repository,
    ledger,
    await replay(repository, ledger, selection, start),
    start,
    whole,
  )
  return { selection, start, history, head: history.at(-1)!.head }
}

/** What the branch has in common with the line: the user's history as far as both have it, and the earlier work. */
async function sharedWith(
  { repository }: DeliveryContext,
  tip: Revision,
  { base }: Selection,
  earlier: Given,
) {
  const fork = base.head === null ? undefined : await repository.commonAncestor(base.head, tip.commit)
  const from = fork ?? (await repository.committed({ ...base, head: null }, [], 'Nothing')).commit
  const withWork = await repository.graft({ base: earlier.base, result: earlier.commit }, from)
  return {
    shared: withWork.conflicts.length > 0 ? from : withWork.commit,
    isBehind: base.head !== null && fork !== base.head,
  }
}

/** Adds to the branch what is new since `earlier`. The commits that it has, the user's too, stay as they are. */
async function extended(context: DeliveryContext, tip: Revision, line: Line, earlier: Given) {
  const { driver, repository } = context
  const { name } = earlier.branch!
  const had = new Set(earlier.tasks)
  for (const { task, carriedBy } of line.history)
    if (had.has(task) && carriedBy !== undefined) had.add(carriedBy)
  const known = line.history.findLastIndex(({ task }) => had.has(task))
  const heads = [
    line.history[known]?.head ?? line.start,
    ...line.history.slice(known + 1).map(({ head }) => head),
  ]
  const { shared, isBehind } = await sharedWith(context, tip, line.selection, earlier)
  const start = line.selection.base.head!
  const catchUp = isBehind
    ? { message: `Merge commit ${start.slice(0, 7)} into ${name}`, parents: [tip.commit, start] }
    : { message: inStyle(driver.ledger, 'Bring the earlier changes up to date') }
  let [now, base] = [tip, shared]
  for (const [place, { commit }] of heads.entries()) {
    const made = await repository.graft(
      { base, result: commit },
      now.commit,
      place === 0 ? catchUp : undefined,
    )
    if (made.conflicts.length > 0)
      throw refusal(
        'branch_conflict',
        `The result conflicts with your commits on ${name}: ${someOf(made.conflicts)}. The branch is as it was.`,
        'Check the branch out and run `muster sync`, or choose another name.',
      )
    if ((place === 0 && isBehind) || made.tree !== now.tree) now = { commit: made.commit, tree: made.tree }
    base = commit
  }
  return now
}

/** Where a branch that exists should be. It is refused unless it holds an earlier delivery of this work. */
async function targetOf(
  context: DeliveryContext,
  name: string,
  tip: Revision,
  line: Line,
  earlier: Given | undefined,
): Promise<Revision> {
  const { repository } = context
  const isAncestor = async (commit: string, of: string) =>
    (await repository.commonAncestor(commit, of)) === commit
  const tasks = new Set(line.history.map(({ task }) => task))
  if (await isAncestor(tip.commit, line.start.commit)) {
    if (earlier) return line.head
  } else if (earlier?.tasks.every((task) => tasks.has(task))) {
    const { base, commit, branch } = earlier
    // The user may have rebased it.
    const isOurs =
      (await isAncestor(branch!.tip, tip.commit)) ||
      (await repository.graft({ base, result: commit }, tip.commit)).tree === tip.tree
    if (isOurs) return extended(context, tip, line, earlier)
  } else if (tip.tree === line.head.tree) {
    return tip // A crash came before it was recorded.
  }
  throw refusal('branch_exists', `The branch ${name} exists, and holds other work.`, 'Choose another name.')
}

export async function deliverBranch(
  context: DeliveryContext,
  request: BranchRequest,
): Promise<CommandResult> {
  const { driver, repository } = context
  const { name, include = [] } = request
  const selection = await select(driver.state, repository, request)
  const tip = await repository.branchTip(name)
  const earlier = tip && driver.ledger.deliveries.given.findLast(({ branch }) => branch?.name === name)
  const uncommitted = await uncommittedIn(context, selection)
  const names = (path: string, given: string) => given === '.' || isOrIsIn(path, given)
  const unknown = include.filter((given) => given !== '.' && !uncommitted.some((path) => names(path, given)))
  if (unknown.length > 0)
    throw refusal(
      'unknown_path',
      `The mission started from no uncommitted edit to ${someOf(unknown)}.`,
      `Choose from: ${someOf(uncommitted) || 'none'}.`,
    )
  const { included = [], leftOut = [] } = Object.groupBy(uncommitted, (path) =>
    [...include, ...(earlier?.branch!.included ?? [])].some((given) => names(path, given))
      ? 'included'
      : 'leftOut',
  )
  const line = await lineOf(context, selection, included)
  const target = tip ? await targetOf(context, name, tip, line, earlier) : line.head

  const { isVerified, isPart, head } = selection
  const isNew = target.commit !== tip?.commit
  const isUnchecked =
    isNew && (isPart || (isVerified && target.tree !== head.tree)) && checksFor(context, selection).length > 0
  const { failure, remark, ...unverified } = isUnchecked
    ? await confirm(context, selection, target, request.check)
    : notNeeded
  if (failure)
    throw leftOut.length > 0
      ? refusal(
          'depends_on_uncommitted',
          `No branch was written, because without your uncommitted edits to ${someOf(leftOut)}, ${failure}`,
          askToInclude,
        )
      : refusal(
          'apply_check_failed',
          `No branch was written, because on it ${failure}`,
          `${isPart ? 'Take more tasks' : 'Check the branch out and run `muster sync`'}, or write it unverified with --no-check.`,
        )

  const update = isNew ? await repository.setBranch(name, target.commit, tip?.commit) : undefined
  const given = { ...givenOf(selection), branch: { name, tip: target.commit, included } }
  driver.record({ type: 'delivered', delivery: { how: 'branch', branch: name, ...unverified }, given })
  const commits =
    new Set([line.start, ...line.history.map((each) => each.head)].map(({ commit }) => commit)).size -
    Number(included.length === 0)
  const text = lines(
    !update
      ? `The branch ${name} holds the result already.`
      : `${tip ? `Added to the branch ${name}` : `Created the branch ${name} with ${counted(commits, 'commit')}`}. ${update.checkout ? `It is checked out in ${update.checkout}, whose files have followed.` : 'Your checkout is unchanged.'}`,
    selection.remark,
    !isVerified && !isPart && 'The mission is not complete, so the final checks have not passed on it.',
    remark,
    included.length > 0 && `It holds your uncommitted edits to ${someOf(included)}.`,
    leftOut.length > 0 && `It does not hold your uncommitted edits to ${someOf(leftOut)}.`,
    update?.holdsHead === false &&
      !tip &&
      'You have committed since the mission began. For a branch that starts there, run `muster sync` first.',
    ...(update?.warnings.map(faultText) ?? []),
  )
  return { text, ...unverified }
}
