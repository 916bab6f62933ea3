import { setTimeout as sleep } from 'node:timers/promises'

export const giveWayMs = 50

/**
 * A caller that has just got a result sends its next request within milliseconds, and then waits for its model.
 * Tidying up waits for that lull, because it would block the thread that they share.
 */
export const giveWay = (): Promise<void> => sleep(giveWayMs)
