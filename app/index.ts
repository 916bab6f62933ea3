// The package's entry: the plugin that DSH loads, and what programs may import.
import type * as z from 'zod'
import type { configSchema } from '../schemas/config.ts'
import type { planSchema } from '../schemas/plan.ts'

export { apply, inject, name } from './plugin.ts'

export { attemptMachine } from '../machines/attempt.ts'
export { missionMachine } from '../machines/mission.ts'
export { queueMachine } from '../machines/queue.ts'
export { reviewMachine } from '../machines/review.ts'
export { runMachine } from '../machines/run.ts'
export { machines, step } from '../machines/step.ts'
export { taskMachine } from '../machines/task.ts'

/** A plan as it is written. */
export type Plan = z.input<typeof planSchema>
/** A config as it is written. */
export type Config = z.input<typeof configSchema>
