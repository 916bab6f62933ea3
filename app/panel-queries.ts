// Answers the web panel's questions. None of them asks a model.
import { readFile } from 'node:fs/promises'
import { isDeepStrictEqual } from 'node:util'
import * as z from 'zod'
import { order } from '../actors/mission/commands.ts'
import { repositoryOf, headOf } from '../actors/mission/services.ts'
import type { InputOf, Question, ValueOf } from '../actors/view/panel.ts'
import { viewRuns } from '../actors/view/runs.ts'
import { taskEvidence } from '../actors/view/mission.ts'
import { limits } from '../schemas/limits.ts'
import { refusal } from '../support/refusal.ts'
import { validate } from '../schemas/validate.ts'
import type { LiveConfig } from './live-config.ts'
import { Story } from './panel-story.ts'
import type { Runtime } from './runtime.ts'

export type Answerers = { [Name in Question]: (input: unknown) => Promise<ValueOf<Name>> }

const storiesKept = 8
const missionsListed = 30

const text = z.string()
const step = z.int().positive()
const section = z.record(text, z.unknown())
const command = z.discriminatedUnion('type', [
  z.object({ type: z.literal('decide'), control: z.unknown() }),
  z.object({ type: z.literal('save'), plan: section, revision: z.int() }),
  z.object({ type: z.literal('branch'), name: text }),
  z.object({ type: z.enum(['apply', 'undo']) }),
])

const taking =
  <Shape extends z.ZodRawShape, Value>(
    shape: Shape,
    answer: (input: z.output<z.ZodObject<Shape>>) => Value | Promise<Value>,
  ) =>
  async (input: unknown) =>
    answer(validate(z.object(shape), input))

export function panelQueries({ missions, services }: Runtime, config: LiveConfig): Answerers {
  const { store } = missions
  const stories = new Map<string, Story>()
  const roots = new Map<string, string>()
  let chart: Promise<string> | undefined

  function storyOf(id: string): Story {
    const story = stories.get(id) ?? new Story(store, id)
    stories.delete(id)
    stories.set(id, story)
    if (stories.size > storiesKept) stories.delete(stories.keys().next().value!)
    return story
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
    const near = all.filter((row) => row.root === root || row.owner === owner)
    const shown =
      all.find(({ id }) => id === mission) ??
      all.find(({ id }) => conversation?.startsWith(`muster-${id}-`)) ??
      near.find((row) => row.owner === owner) ??
      near[0]
    const recent = new Set(near.slice(0, missionsListed))
    return {
      shown: shown ? storyOf(shown.id).present(services.presence) : null,
      missions: all.filter((row) => row.attention > 0 || recent.has(row)),
    }
  }

  /** Undefined until some work is accepted. */
  function resultOf(mission: string) {
    const state = storyOf(mission).now()
    if (state.ledger.accepted.length === 0) return undefined
    const repository = repositoryOf(services.repositories, state)
    return { repository, base: state.ledger.missionSpec.base!.commit, head: headOf(state).commit }
  }

  const optional = text.optional()
  return {
    attention: taking({}, () =>
      store.missions({ kind: 'mission' }).reduce((sum, row) => sum + row.attention, 0),
    ),
    overview: taking(
      { conversation: optional, owner: optional, directory: optional, mission: optional },
      overview,
    ),
    moment: taking({ mission: text, step }, (input) => storyOf(input.mission).moment(input.step)),

    evidence: taking({ mission: text, task: text, step: step.optional() }, async (input) => {
      const story = storyOf(input.mission)
      const state = input.step === undefined ? story.now() : await story.at(input.step)
      const task = state.ledger.tasksById.get(input.task)
      return task ? taskEvidence(state, task) : null
    }),

    changes: taking({ mission: text }, async ({ mission }) => {
      const result = resultOf(mission)
      if (!result) return { changes: [], conflicts: [] }
      const { repository, base, head } = result
      const [changes, { conflicts }] = await Promise.all([
        repository.changes(base, head),
        repository.preview(base, head),
      ])
      return { changes, conflicts }
    }),

    diff: taking({ mission: text, path: text }, async ({ mission, path }) => {
      const result = resultOf(mission)
      const maxBytes = limits.panelDiffBytes
      const patch =
        (await result?.repository.diff(result.base, result.head, { paths: [path], maxBytes })) ?? ''
      // A cut never splits a character, so it may fall a few bytes short.
      return { patch, cut: Buffer.byteLength(patch) > maxBytes - 4 }
    }),

    order: taking({ mission: text, command }, ({ mission, command: given }) =>
      order(missions, mission, given.type === 'decide' ? { ...given, by: 'user' } : given),
    ),

    runs: taking({ owner: text }, ({ owner }) => viewRuns(store, { owner })),
    chart: () =>
      (chart ??= import('../visualizations/graph/export.ts').then((graph) => graph.briefTaskChart())),
    views: () => readFile(new URL('views.js', import.meta.url), 'utf8'),

    async settings() {
      const { base, override, problem } = await config.view()
      const { prompts: _, ...shown } = base
      return { base: shown, override, problem }
    },

    checkSettings: taking({ override: section }, ({ override }) => config.check(override).then(() => null)),

    saveSettings: taking({ override: section, was: section }, async ({ override, was }) => {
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
