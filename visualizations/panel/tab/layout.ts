import dagre from '@dagrejs/dagre'
import { limits } from '../../../schemas/limits.ts'
import { chainLengths, type Needs } from '../../../schemas/task-graph.ts'

export const box = { width: 232, height: 60 }

interface Point {
  x: number
  y: number
}

export interface Area {
  left: number
  top: number
  right: number
  bottom: number
}

export const overlap = (a: Area, b: Area): boolean =>
  a.left <= b.right && b.left <= a.right && a.top <= b.bottom && b.top <= a.bottom

/** One segment of an arrow, which is horizontal at both ends. */
function curve(from: Point, to: Point, isLast: boolean) {
  const middle = (from.x + to.x) / 2
  return {
    area: { left: from.x, right: to.x, top: Math.min(from.y, to.y), bottom: Math.max(from.y, to.y) },
    path: `M${from.x} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${to.x} ${to.y}${isLast ? 'm-5 -4l5 4l-5 4' : ''}`,
  }
}

/** The layout's time grows with the tasks, and with every column that an arrow crosses. */
function partsOf(needs: Needs): number {
  const columns = chainLengths(needs)
  const spans = needs.flatMap((all, task) => all.map((need) => Math.abs(columns[need]! - columns[task]!)))
  return spans.reduce((sum, span) => sum + span, needs.length)
}

/** Returns undefined if the graph is too large to lay out without stalling the page. */
export function layOut(needs: Needs) {
  if (partsOf(needs) > limits.panelGraphParts) return undefined
  const graph = new dagre.graphlib.Graph()
  graph.setGraph({ rankdir: 'LR', ranker: 'tight-tree', nodesep: 12, ranksep: 56, marginx: 16, marginy: 16 })
  needs.forEach((_, task) => graph.setNode(`t${task}`, { ...box }))
  needs.forEach((all, task) => all.forEach((need) => graph.setEdge(`t${need}`, `t${task}`, {})))
  dagre.layout(graph)
  const areas = needs.map((_, task): Area => {
    const { x, y } = graph.node(`t${task}`) as Point
    return {
      left: x - box.width / 2,
      right: x + box.width / 2,
      top: y - box.height / 2,
      bottom: y + box.height / 2,
    }
  })
  const side = (task: number, edge: 'left' | 'right') => ({
    x: areas[task]![edge],
    y: areas[task]!.top + box.height / 2,
  })
  const curves = needs.flatMap((all, task) =>
    all.flatMap((need) => {
      // An arrow that passes other tasks follows the lane that was kept free for it.
      const lane = (graph.edge(`t${need}`, `t${task}`) as { points: Point[] }).points.slice(1, -1)
      const points = [side(need, 'right'), ...(lane.length > 1 ? lane : []), side(task, 'left')]
      return points.slice(1).map((to, index) => curve(points[index]!, to, index === points.length - 2))
    }),
  )
  const { width, height } = graph.graph() as typeof box
  return { size: { width, height }, areas, curves }
}
