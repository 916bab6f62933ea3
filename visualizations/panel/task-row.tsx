import type { TaskView } from '../../actors/view/mission.ts'
import type { TaskState } from '../../machines/snapshot.ts'
import { usePanel } from './hooks.ts'
import { Rows, StateTag, toneOf, type Tone } from './parts.tsx'

const stages = ['work', 'checks', 'review', 'merge'] as const

/** How many stages lie behind a task in each state. */
const passed: Partial<Record<TaskState, number>> = {
  submitted: 1,
  checking: 1,
  checked: 2,
  reviewing: 2,
  approved: 3,
  merging: 3,
  accepted: 4,
}

/** A blocked task is shown at the stage that its cause belongs to. */
const stuckAt: Record<string, number> = {
  check_faulted: 1,
  review_path_missing: 2,
  challenge_open: 2,
  conflicts_exhausted: 3,
}

/** Shows the task's progress through work, checks, review and merge. Screen readers get its state instead. */
function StageBar({ task: { state, cause } }: { task: TaskView }) {
  const { t } = usePanel()
  const at = passed[state] ?? stuckAt[cause ?? ''] ?? 0
  const toneAt = (index: number): Tone => (index < at ? 'good' : index === at ? toneOf(state) : 'idle')
  return (
    <span className="stage-bar" aria-hidden>
      {stages.map((stage, index) => (
        <span key={stage} data-tone={toneAt(index)} title={t(`stage.${stage}`)} />
      ))}
    </span>
  )
}

export function Assignees({ task, brief }: { task: TaskView; brief?: boolean }) {
  const { t } = usePanel()
  const { author, reviewer, reworks, maxRework, replacedBy } = task
  if (brief) return [author, reviewer].filter(Boolean).join(' › ') + (reworks > 0 ? ` ↻${reworks}` : '')
  return [
    replacedBy && t('replacedBy', { id: replacedBy }),
    author && t('by', { name: author }),
    reviewer && t('reviewer', { name: reviewer }),
    reworks > 0 && t('reworks', { count: reworks, most: maxRework }),
  ]
    .filter(Boolean)
    .join(' · ')
}

export const TaskHeader = ({ task }: { task: TaskView }) => (
  <span className="spread">
    <strong className="clip">{task.id}</strong>
    <StateTag state={task.state} />
  </span>
)

export const TaskFooter = ({ task, brief }: { task: TaskView; brief?: boolean }) => (
  <span className="spread">
    <span className="quiet clip">
      <Assignees task={task} brief={brief} />
    </span>
    <StageBar task={task} />
  </span>
)

const visibleRows = 6
const urgency: Record<Tone, number> = { bad: 0, warn: 0, busy: 1, idle: 2, good: 3 }

/** Tasks keep the plan's order while all fit. Beyond that, those that are blocked or busy come first. */
export function TaskRows({ tasks }: { tasks: TaskView[] }) {
  const { t, show } = usePanel()
  const rank = ({ state }: TaskView) => urgency[toneOf(state)]
  const items = tasks.length > visibleRows ? tasks.toSorted((a, b) => rank(a) - rank(b)) : tasks
  return (
    <Rows label={t('taskList')} items={items} height={66} className="task-rows">
      {(task) => (
        <button
          type="button"
          className="task"
          data-task={task.id}
          title={task.title}
          onClick={() => show({ section: 'tasks', task: task.id })}
        >
          <TaskHeader task={task} />
          <span className="quiet clip">{task.title}</span>
          <TaskFooter task={task} />
        </button>
      )}
    </Rows>
  )
}
