// What must always hold. `muster prove` checks these on every step that can happen, and `muster audit`
// on every step that did.
import { commonInvariants, type Invariant } from './common.ts'
import { missionInvariants, type MissionStep } from './mission.ts'
import { runInvariants, type RunStep } from './run.ts'

export const invariants = { ...missionInvariants, ...runInvariants, ...commonInvariants }

export type InvariantName = keyof typeof invariants

const listed = <Step>(own: Record<string, Invariant<Step>>) =>
  Object.entries({ ...commonInvariants, ...own }) as [InvariantName, Invariant<Step>][]
const [ofMission, ofRun] = [listed<MissionStep>(missionInvariants), listed<RunStep>(runInvariants)]

export const brokenBy = (step: MissionStep | RunStep): InvariantName | undefined =>
  ('run' in step ? ofRun : ofMission).find(([, { holds }]) => holds?.(step as never) === false)?.[0]
