import { memo, useEffect, useMemo, useRef, useState } from 'react'
import type { TaskView } from '../../../actors/view/mission.ts'
import { usePanel } from '../hooks.ts'
import { toneOf } from '../parts.tsx'
import { TaskFooter, TaskHeader, TaskRows } from '../task-row.tsx'
import { box, layOut, overlap, type Area } from './layout.ts'

/** What is rendered changes only when the graph has scrolled by this many pixels. */
const tile = 300

interface NodeProps {
  task: TaskView
  area: Area
  chosen: boolean
  onChoose: (part: { task: string }) => void
}

/** Every answer holds new task objects, so they are compared by content to avoid rendering them all again. */
const Node = memo(
  ({ task, area: { left, top }, chosen, onChoose }: NodeProps) => (
    <button
      type="button"
      className="node"
      data-task={task.id}
      data-tone={toneOf(task.state)}
      aria-pressed={chosen}
      title={task.title}
      style={{ ...box, left, top }}
      onClick={() => onChoose({ task: task.id })}
    >
      <TaskHeader task={task} />
      <TaskFooter task={task} brief />
    </button>
  ),
  (before, after) => JSON.stringify(before) === JSON.stringify(after),
)

interface Props {
  tasks: TaskView[]
  chosen: string | undefined
}

/** Renders only what is in or near the viewport. */
function Drawing({
  tasks,
  chosen,
  layout: { size, areas, curves },
}: Props & { layout: NonNullable<ReturnType<typeof layOut>> }) {
  const { t, set } = usePanel()
  const frame = useRef<HTMLDivElement>(null)
  const [left, setLeft] = useState(0)
  const [top, setTop] = useState(0)
  const viewport = {
    left: left - tile,
    top: top - tile,
    right: left + innerWidth + tile,
    bottom: top + innerHeight / 2 + 2 * tile,
  }
  const target = areas[tasks.findIndex(({ id }) => id === chosen)]
  useEffect(() => {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = frame.current!
    const seen = {
      left: scrollLeft,
      top: scrollTop,
      right: scrollLeft + clientWidth,
      bottom: scrollTop + clientHeight,
    }
    if (target && !overlap(target, seen))
      frame.current!.scrollTo(
        target.left - (clientWidth - box.width) / 2,
        target.top - (clientHeight - box.height) / 2,
      )
  }, [target])
  return (
    <div
      ref={frame}
      className="graph"
      role="group"
      aria-label={t('graph')}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollLeft, scrollTop } }) => {
        setLeft(scrollLeft - (scrollLeft % tile))
        setTop(scrollTop - (scrollTop % tile))
      }}
    >
      <div style={size}>
        <svg {...size} aria-hidden>
          {curves.map(({ area, path }, index) => overlap(area, viewport) && <path key={index} d={path} />)}
        </svg>
        {tasks.map(
          (task, place) =>
            overlap(areas[place]!, viewport) && (
              <Node
                key={task.id}
                task={task}
                area={areas[place]!}
                chosen={task.id === chosen}
                onChoose={set}
              />
            ),
        )}
      </div>
    </div>
  )
}

export function Graph({ tasks, chosen }: Props) {
  const { t } = usePanel()
  const places = new Map(tasks.map(({ id }, place) => [id, place]))
  const shape = JSON.stringify(tasks.map(({ needs }) => needs.map((need) => places.get(need))))
  const layout = useMemo(() => layOut(JSON.parse(shape) as number[][]), [shape])
  if (layout) return <Drawing tasks={tasks} chosen={chosen} layout={layout} />
  return (
    <div className="graph listed">
      <p className="quiet">{t('graph.large')}</p>
      <TaskRows tasks={tasks} />
    </div>
  )
}
