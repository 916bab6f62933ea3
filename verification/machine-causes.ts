// Whether an obstacle that a failed run points to is really its cause.
import type { CheckEnd } from '../actors/ports/executor.ts'
import { isReport } from '../schemas/report-files.ts'
import { providerKey } from '../schemas/settings.ts'
import { allOf } from '../support/concurrency.ts'
import { addedLines } from './changed-lines.ts'
import { isGreen } from './classify.ts'
import { isManifest } from './file-kinds.ts'
import { mentions, obstaclesIn, type Obstacle } from './obstacles.ts'
import type { Trial } from './trial.ts'

const among = (all: readonly Obstacle[] | undefined, { kind, subject }: Obstacle): boolean =>
  all?.some((each) => each.kind === kind && each.subject === subject) ?? false

/** A check that passes on the snapshot needs no withheld variable, unless the work has begun to read it. */
async function mayNeed(trial: Trial, name: string): Promise<boolean> {
  if ((await trial.control(trial.snapshot)).outcome !== 'green') return true
  return (await addedLines(trial, trial.snapshot)).some(({ text }) => mentions(text, name))
}

/** A module that the work should have made, or has forgotten to declare, is no dependency. */
async function isDependency({ objects, on }: Trial, name: string): Promise<boolean> {
  const manifests = (await objects.filesWith(on.commit, name, { anyCase: true })).filter((path) =>
    isManifest(path),
  )
  const texts = await allOf(manifests.map((path) => objects.read(on.commit, path)))
  // The name stands alone, in a list or as a key with a version.
  const declaration = new RegExp(
    `(^\\s*|["'])${name.replaceAll('.', '\\.')}("\\s*:\\s*"[~^<>=*\\d]|["']\\s*[,\\]]|\\s*([<>=~;[]|$))`,
    'im',
  )
  const isDeclared = texts.some((text = '') => declaration.test(text))
  const isOwn = (path: string) =>
    path
      .replace(/\.\w+$/, '')
      .split('/')
      .includes(name)
  return isDeclared && !(await objects.files(on.commit)).some(isOwn)
}

async function isCause(trial: Trial, obstacle: Obstacle): Promise<boolean> {
  const { kind, subject } = obstacle
  if (kind === 'outside') return false
  if (kind === 'package') return isDependency(trial, subject)
  if (kind === 'variable') return mayNeed(trial, subject)
  const { outcome, obstacles } = await trial.control(trial.snapshot)
  const isKnown = among(obstacles, obstacle)
  // A denied write is harmless only where the check is known to pass in spite of it.
  return kind === 'sandbox' ? !(isKnown && outcome === 'green') : isKnown && outcome !== 'green'
}

/** The causes that another run would meet again. */
export async function lastingCauses(trial: Trial, end: CheckEnd): Promise<Obstacle[]> {
  const causes = []
  for (const obstacle of obstaclesIn(trial.command, end))
    if (await isCause(trial, obstacle)) causes.push(obstacle)
  return causes
}

/** A port, a server or the disk can change at any time, so only a new run on the snapshot can tell. */
export async function outsideCauses(trial: Trial, end: CheckEnd): Promise<Obstacle[]> {
  const suspects = obstaclesIn(trial.command, end).filter(({ kind }) => kind === 'outside')
  if (suspects.length === 0 || trial.on.tree === trial.snapshot.tree) return suspects
  const control = await trial.execute({ commit: trial.snapshot.commit, alone: true })
  return suspects.filter((each) => !isGreen(control) && among(obstaclesIn(trial.command, control), each))
}

/** The files that name a variable, apart from documents and the settings of CI. */
export async function codeWith({ objects, on }: Trial, name: string): Promise<string[]> {
  const files = await objects.filesWith(on.commit, name)
  return files.filter((path) => !isReport(path) && !/^\.(git|circleci|travis)/.test(path))
}

/** The withheld variables that the project's code names, with the files that do, if the check may need them. */
export async function variablesInUse(
  trial: Trial,
  { withheld = [] }: CheckEnd,
): Promise<Map<string, string[]>> {
  const found = new Map<string, string[]>()
  // With a made-up key, a test would call that provider.
  for (const name of withheld.filter((each) => !providerKey.test(each))) {
    const code = await codeWith(trial, name)
    if (code.length > 0 && (await mayNeed(trial, name))) found.set(name, code)
  }
  return found
}
