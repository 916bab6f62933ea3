// Answers the web panel's queries. None of them calls a model.
import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { isDeepStrictEqual } from 'node:util'
import * as z from 'zod'
import { order } from '../../../actors/mission/commands.ts'
import { diffRange, type DiffChoice } from '../../../actors/delivery/diff-range.ts'
import { commitsOf, givenBefore } from '../../../actors/delivery/selection.ts'
import { resultNumbered } from '../../../actors/delivery/versions.ts'
import { repositoryOf, type Services } from '../../../actors/mission/services.ts'
import { missionsOf } from '../../../actors/mission/location.ts'
import { liveOf, workOf } from '../../../actors/view/live.ts'
import type { Missions } from '../../../actors/runtime/missions.ts'
import type { InputOf, QueryName, ValueOf } from './protocol.ts'
import { viewRuns } from '../../../actors/view/runs.ts'
import { taskEvidence } from '../../../actors/view/mission.ts'
import type { LoadedConfig } from '../../../schemas/config.ts'
import { limits } from '../../../schemas/limits.ts'
import { refusal } from '../../../support/refusal.ts'
import { validate } from '../../../schemas/validate.ts'
import { MissionHistory } from './history.ts'

/** The config, as the settings card reads and edits it. */
export interface EditableConfig {
  /** `base` applies where nothing is overridden. `problem` says why the stored settings are not in force. */
  view(): Promise<{ base: LoadedConfig; override: object; current: LoadedConfig; problem: string | null }>
  /** Refuses an override with all its faults. */
  check(override: object): Promise<unknown>
  /** Replaces the whole override, unless `check` refuses it. */
  write(override: object): Promise<void>
}

type QueryHandlers = { [Name in QueryName]: (input: unknown) => Promise<ValueOf<Name>> }

const historiesKept = 8
const missionsListed = 30
const liveLines = 200

const text = z.string()
const step = z.int().positive()
const section = z.record(text, z.unknown())
const result = step.optional()
const diffChoice = { result, last: z.boolean().optional() }
const choice = { result, tasks: z.array(text).optional() }
const check = z.boolean().optional()
const command = z.discriminatedUnion('type', [
  z.object({ type: z.literal('decide'), control: z.unknown() }),
  z.object({ type: z.literal('save'), plan: section, revision: z.int() }),
  z.object({ type: z.literal('branch'), name: text, include: z.array(text).optional(), check, ...choice }),
  z.object({ type: z.literal('apply'), check, ...choice }),
  z.object({ type: z.literal('try'), line: text, ...choice }),
  z.object({ type: z.literal('undo') }),
])

const withInput =
  <Shape extends z.ZodRawShape, Value>(
    shape: Shape,
    answer: (input: z.output<z.ZodObject<Shape>>) => Value | Promise<Value>,
  ) =>
  async (input: unknown) =>
    answer(validate(z.object(shape), input))

export function panelQueries(missions: Missions, services: Services, config: EditableConfig): QueryHandlers {
  const { store } = missions
  const histories = new Map<string, MissionHistory>()
  const roots = new Map<string, string>()
  let chart: Promise<string> | undefined

  function historyOf(id: string): MissionHistory {
    const history = histories.get(id) ?? new MissionHistory(store, id)
    histories.delete(id)
    histories.set(id, history)
    if (histories.size > historiesKept) histories.delete(histories.keys().next().value!)
    return history
  }

  async function rootOf(directory: string): Promise<string | undefined> {
    const root =
      roots.get(directory) ?? (await services.repositories.rootOf(directory).catch(() => undefined))
    if (root) roots.set(directory, root)
    return root
  }

  async function overview({ conversation, owner, directory, mission }: InputOf<'overview'>) {
    const root = directory && (await rootOf(directory))
    const all = store.missions({ kind: 'mission' })
    const isOwn = all.some((row) => row.root === root)
    const related = new Set(
      root && !isOwn ? (await missionsOf(store, services.repositories, root)).map(({ id }) => id) : [],
    )
    const near = all.filter((row) => row.root === root || row.owner === owner || related.has(row.id))
    const shown =
      all.find(({ id }) => id === mission) ??
      all.find(({ id }) => conversation?.startsWith(`muster-${id}-`)) ??
      near.find((row) => row.owner === owner) ??
      near[0]
    const recent = new Set(near.slice(0, missionsListed))
    return {
      shown: shown ? historyOf(shown.id).present(services.presence) : null,
      missions: all.filter((row) => row.attention > 0 || recent.has(row)),
    }
  }

  /** Undefined until some work is accepted. */
  async function resultOf(mission: string, chosen: DiffChoice) {
    const state = historyOf(mission).now()
    if (state.ledger.accepted.length === 0) return undefined
    const repository = repositoryOf(services.repositories, state)
    return { state, repository, ...(await diffRange(state, repository, chosen))! }
  }

  const optional = text.optional()
  return {
    attention: withInput({}, () =>
      store.missions({ kind: 'mission' }).reduce((sum, row) => sum + row.attention, 0),
    ),
    overview: withInput(
      { conversation: optional, owner: optional, directory: optional, mission: optional },
      overview,
    ),
    moment: withInput({ mission: text, step }, (input) => historyOf(input.mission).moment(input.step)),

    evidence: withInput({ mission: text, task: text, step: step.optional() }, async (input) => {
      const history = historyOf(input.mission)
      const state = input.step === undefined ? history.now() : await history.at(input.step)
      const task = state.ledger.tasksById.get(input.task)
      return task ? taskEvidence(state, task) : null
    }),

    changes: withInput({ mission: text, ...diffChoice }, async ({ mission, ...chosen }) => {
      const shown = await resultOf(mission, chosen)
      if (!shown) return { changes: [], conflicts: [] }
      const { state, repository, base, commit } = shown
      const version =
        chosen.result === undefined ? state.ledger.version : resultNumbered(state, chosen.result)
      const given = commitsOf(givenBefore(state.ledger, version))
      const [changes, conflicts] = await Promise.all([
        repository.changes(base, commit),
        // If the project has moved, a command from there takes the mission along, and finds any conflict itself.
        existsSync(state.row.root)
          ? repository.conflicts(version.base.commit, version.head.commit, given)
          : [],
      ])
      return { changes, conflicts }
    }),

    live: withInput({ mission: text, task: optional }, async ({ mission, task }) => {
      const live = await liveOf(missions, mission)
      const lines = live.lines.filter((line) => task !== undefined && (line.task ?? task) === task)
      return { ...live, lines: lines.slice(-liveLines) }
    }),

    work: withInput({ mission: text, task: text }, async ({ mission, task }) => {
      const state = historyOf(mission).now()
      const work = await workOf(missions, state, task)
      const maxBytes = limits.reviewDiffBytes
      return {
        patch: work
          ? await repositoryOf(services.repositories, state).diff(work.base, work.commit, { maxBytes })
          : '',
      }
    }),

    diff: withInput({ mission: text, path: text, ...diffChoice }, async ({ mission, path, ...chosen }) => {
      const shown = await resultOf(mission, chosen)
      const maxBytes = limits.panelDiffBytes
      const patch =
        (await shown?.repository.diff(shown.base, shown.commit, { paths: [path], maxBytes })) ?? ''
      // A cut never splits a character, so it may fall a few bytes short.
      return { patch, cut: Buffer.byteLength(patch) > maxBytes - 4 }
    }),

    projectChecks: withInput(
      { mission: text },
      async ({ mission }) => (await services.projectFile(historyOf(mission).now().row.root)).checks,
    ),

    order: withInput(
      { mission: text, command, directory: optional },
      async ({ mission, command: given, directory }) => {
        const at = directory && (await rootOf(directory))
        return order(
          missions,
          mission,
          given.type === 'decide' ? { ...given, by: 'user', at } : { ...given, at },
        )
      },
    ),

    runs: withInput({ owner: text }, ({ owner }) => viewRuns(store, { owner })),
    chart: () => (chart ??= import('../../graph/export.ts').then((graph) => graph.briefTaskChart())),
    views: () => readFile(new URL('views.js', import.meta.url), 'utf8'),

    async settings() {
      const { base, override, problem } = await config.view()
      const { prompts: _, ...shown } = base
      return { base: shown, override, problem }
    },

    checkSettings: withInput({ override: section }, ({ override }) =>
      config.check(override).then(() => null),
    ),

    saveSettings: withInput({ override: section, was: section }, async ({ override, was }) => {
      if (!isDeepStrictEqual(JSON.parse(JSON.stringify((await config.view()).override)), was))
        throw refusal(
          'settings_outdated',
          'The settings were changed elsewhere meanwhile.',
          'Discard your edits, and repeat them.',
        )
      await config.write(override)
      return null
    }),
  }
}
