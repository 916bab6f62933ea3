import { createRequire } from 'node:module'
import { join } from 'node:path'
import { Ajv2020 } from 'ajv/dist/2020.js'
import { createMermaid } from 'mermaid'
import { describe, expect, test } from 'vitest'
import { createMachine } from 'xstate'
import { limits } from '../../schemas/limits.ts'
import { outline, statesIn, transitionsIn } from '../../machines/outline.ts'
import { machines } from '../../machines/step.ts'
import { kinds } from '../../proof/coverage.ts'
import { range } from '../../proof/moves.ts'
import { briefTaskChart, statechart, taskGraph } from '../../visualizations/graph/export.ts'
import { highlightState } from '../../visualizations/graph/highlight.ts'

const schema = createRequire(import.meta.url)('@statelyai/sdk/xstate.schema.json')
const diagrams = join(import.meta.dirname, '../../docs/diagrams')

const groups = (svg, pattern) => [...svg.matchAll(pattern)].map((match) => match.slice(1))
const words = (markup) => markup.replace(/<[^>]*>|\s/g, '')

/** The states and the arrows that Mermaid drew, each arrow with its text. */
function drawn(svg) {
  const labels = new Map(groups(svg, /class="edgeLabel" data-id="(\w+)"[^>]*>(.*?)<\/g>/gs))
  const arrows = groups(
    svg,
    /class="transition[^>]*data-id="(\w+)" data-ast="e:(?:\w+\/)*(\w+)&gt;(?:\w+\/)*(\w+)"/g,
  )
  return {
    states: groups(svg, /class="[^"]*statediagram-state[^"]*" data-id="(\w+)"/g).flat(),
    arrows: new Map(
      arrows.flatMap(([id, from, to]) => (labels.has(id) ? [[`${from} ${to}`, words(labels.get(id))]] : [])),
    ),
    text: words(svg),
  }
}

describe.each(kinds)('the %s statechart', (kind) => {
  const chart = outline(machines[kind])

  test("as JSON is valid for Stately's schema, and loads back as the same machine", async () => {
    const config = JSON.parse(await statechart(kind, 'json'))
    const validate = new Ajv2020().compile(schema)
    expect(validate(config) || validate.errors).toBe(true)
    expect(outline(createMachine(config))).toEqual(chart)
  })

  test('as source loads back as the same machine', async () => {
    const source = (await statechart(kind, 'stately')).replace(
      "'xstate'",
      `'${import.meta.resolve('xstate')}'`,
    )
    const { machine } = await import(`data:text/javascript,${encodeURIComponent(source)}`)
    expect(outline(machine)).toEqual(chart)
  })

  test.each(['mermaid', 'svg'])('as %s shows the same states and transitions', async (format) => {
    const text = await statechart(kind, format)
    const picture = drawn(format === 'svg' ? text : (await createMermaid().render('x', text)).svg)
    expect(new Set(picture.states)).toEqual(
      new Set(
        statesIn(chart)
          .slice(1)
          .map(({ name }) => name),
      ),
    )
    const arrows = new Map()
    const stays = []
    for (const { source, event, guard, target } of transitionsIn(chart)) {
      const trigger = words(`${event ?? ''}${guard ? `[${guard}]` : ''}`)
      if (target === null) stays.push(`↻${trigger}`)
      else arrows.set(`${source} ${target}`, (arrows.get(`${source} ${target}`) ?? '') + trigger)
    }
    expect(stays.filter((stay) => !picture.text.includes(stay))).toEqual([])
    expect(
      new Map([...picture.arrows].map(([ends, label]) => [ends, label.replaceAll('[else]', '')])),
    ).toEqual(arrows)
  })

  test('in the docs is up to date', async () => {
    await expect(await statechart(kind, 'svg')).toMatchFileSnapshot(join(diagrams, `${kind}.svg`))
  })
})

test('the outline spells out compound guards and the parameters of actions', () => {
  expect(transitionsIn(outline(machines.task))).toContainEqual({
    source: 'blocked',
    event: 'recheck',
    guard: 'isRemedy and not isRejected',
    target: 'resuming',
    reenter: false,
    actions: [],
  })
  expect(transitionsIn(outline(machines.task)).flatMap(({ actions }) => actions)).toContain(
    'block(rework_exhausted)',
  )
})

test('the brief task chart is up to date, and can light each state of a task', async () => {
  const svg = await briefTaskChart()
  await expect(svg).toMatchFileSnapshot(join(diagrams, 'task-brief.svg'))
  // No task is ever found in `resuming`, which it leaves in the same step.
  const isShown = ({ name, initial }) => initial === null && name !== 'resuming'
  for (const { name } of statesIn(outline(machines.task)).filter(isShown))
    expect(groups(highlightState(svg, name), /aria-current="true"[^>]*data-id="(\w+)"/g)).toEqual([[name]])
})

describe('a task graph', () => {
  test('shows names as text, whatever they hold', async () => {
    const odd = ['end', 'a-->b', '"><script>x</script>', '*größe*_1_']
    const tasks = odd.map((id, index) => ({ id, needs: odd.slice(0, Math.min(index, 1)), state: 'accepted' }))
    const svg = await taskGraph(tasks, 'svg')
    expect(svg).not.toContain('<script')
    const text = words(svg).replaceAll('&gt;', '>').replaceAll('&lt;', '<').replaceAll('&quot;', '"')
    for (const id of odd) expect(text).toContain(`${id}accepted`)
    expect(JSON.parse(await taskGraph(tasks, 'json'))).toEqual({ tasks })
  })

  test('is drawn up to its limit, and past it is refused as a picture but not as text', async () => {
    const tasks = (count) => range(count).map((index) => ({ id: `${index}`.padStart(60, 'x'), needs: [] }))
    expect(await taskGraph(tasks(limits.drawnParts), 'svg')).toContain('</svg>')
    await expect(taskGraph(tasks(limits.drawnParts + 1), 'svg')).rejects.toThrow('[graph_too_large]')
    expect(await taskGraph(tasks(limits.drawnParts + 1), 'mermaid')).toContain(`t${limits.drawnParts}(`)
  })
})
