import dagre from '@dagrejs/dagre'
import { memo, useMemo } from 'react'
import type { TaskView } from '../../../actors/view.ts'
import { limits } from '../../../catalog/limits.ts'
import { usePanel } from '../hooks.ts'
import { StateTag, toneOf } from '../parts.tsx'
import { People, TaskRows, Way } from '../task-row.tsx'

const box = { width: 232, height: 60 }

interface Point {
  x: number
  y: number
}

/** Leaves and arrives level, with one curve between each two points. */
const curveThrough = (points: Point[]): string =>
  points
    .map(({ x, y }, index) => {
      const last = points[index - 1]
      return last ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`
    })
    .join('')

/** `needs` holds each task's prerequisites by their places. */
function layOut(needs: number[][]) {
  const graph = new dagre.graphlib.Graph()
  graph.setGraph({ rankdir: 'LR', nodesep: 12, ranksep: 56, marginx: 16, marginy: 16 })
  needs.forEach((_, task) => graph.setNode(`t${task}`, { ...box }))
  needs.forEach((all, task) => all.forEach((need) => graph.setEdge(`t${need}`, `t${task}`, {})))
  dagre.layout(graph)
  const centre = (name: string) => graph.node(name) as Point
  const arrows = (graph.edges() as { v: string; w: string }[]).map((edge) => {
    const [from, to] = [centre(edge.v), centre(edge.w)]
    const start = { x: from.x + box.width / 2, y: from.y }
    const end = { x: to.x - box.width / 2, y: to.y }
    // An arrow that spans other tasks follows the lane that was kept free for it.
    const lane = (graph.edge(edge) as { points: Point[] }).points.slice(1, -1)
    return `${curveThrough([start, ...(lane.length > 1 ? lane : []), end])}m-5 -4l5 4l-5 4`
  })
  const { width, height } = graph.graph() as typeof box
  return {
    size: { width, height },
    arrows: arrows.join(''),
    centres: needs.map((_, task) => centre(`t${task}`)),
  }
}

/** A change brings every task anew, so only those whose content differs are rendered again. */
const Node = memo(
  ({
    task,
    at,
    chosen,
    onChoose,
  }: {
    task: TaskView
    at: Point
    chosen: boolean
    onChoose: (part: { task: string }) => void
  }) => (
    <button
      type="button"
      className="node"
      data-task={task.id}
      data-tone={toneOf(task.state)}
      aria-pressed={chosen}
      title={task.title}
      style={{ ...box, left: at.x - box.width / 2, top: at.y - box.height / 2 }}
      onClick={() => onChoose({ task: task.id })}
    >
      <span className="spread">
        <strong className="clip">{task.id}</strong>
        <StateTag state={task.state} />
      </span>
      <span className="spread">
        <span className="quiet clip">
          <People task={task} brief />
        </span>
        <Way task={task} />
      </span>
    </button>
  ),
  (before, after) => JSON.stringify(before) === JSON.stringify(after),
)

export function Graph({ tasks, chosen }: { tasks: TaskView[]; chosen: string | undefined }) {
  const { t, set } = usePanel()
  const places = new Map(tasks.map(({ id }, place) => [id, place]))
  const shape = JSON.stringify(tasks.map(({ needs }) => needs.map((need) => places.get(need))))
  const drawable = tasks.reduce((parts, { needs }) => parts + 1 + needs.length, 0) <= limits.panelGraphParts
  const layout = useMemo(() => drawable && layOut(JSON.parse(shape) as number[][]), [shape, drawable])
  if (!layout)
    return (
      <div className="graph listed">
        <p className="quiet">{t('graph.large')}</p>
        <TaskRows tasks={tasks} />
      </div>
    )
  return (
    <div className="graph" role="group" aria-label={t('graph')}>
      <div style={layout.size}>
        <svg {...layout.size} aria-hidden>
          <path d={layout.arrows} />
        </svg>
        {tasks.map((task, place) => (
          <Node
            key={task.id}
            task={task}
            at={layout.centres[place]!}
            chosen={task.id === chosen}
            onChoose={set}
          />
        ))}
      </div>
    </div>
  )
}
