/** What the owner may decide. `swarm_control`, `muster decide` and the panel all take these. */
export const actions = [
  'pause',
  'resume',
  'stop',
  'launch',
  'retry',
  'answer',
  'uphold',
  'cancel',
  'raise_rework',
  'raise_budget',
  'add',
  'amend',
  'replace',
  'reassign',
  'add_member',
] as const
