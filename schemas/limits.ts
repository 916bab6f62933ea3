const KiB = 1024
const MiB = 1024 * KiB

/** Every size limit that a user or a model can meet. Those of a mission are listed in docs/missions.md. */
export const limits = {
  documentBytes: 16 * MiB,
  tasks: 20_000,
  members: 64,
  criteria: 200,
  checksPerList: 50,
  pathsPerList: 1000,
  reworks: 100,
  unreadMessages: 100,
  /** An objective, a summary, a reason or a message. */
  textChars: 64 * KiB,
  /** The head and the tail of a check's output that are stored. */
  checkOutputBytes: 20 * KiB,
  /** The file with a command's whole output, and all such files together. */
  logBytes: 64 * MiB,
  allLogsBytes: 256 * MiB,
  /** A larger untracked file is left out of a snapshot; a larger submitted one is refused. */
  fileBytes: 100 * MiB,
  /** The part of a diff that a reviewer is handed; the rest is in its directory. */
  reviewDiffBytes: 48 * KiB,
  replyChars: 12 * KiB,
  /** One assignment or tool call for a remote worker. Temporal takes 2 MiB. */
  remotePayloadBytes: 2000 * KiB,
  routes: 8,
  promptFiles: 32,
  /** The most that `maxResourceBytes` can allow one specialist's prompt files. */
  promptBytes: 4 * MiB,
  catalogLayers: 31,
  cohortMembers: 16,
  stages: 32,
  strategyAgents: 32,
  strategyMs: 24 * 60 * 60 * 1000,
  strategyOutputBytes: 16 * MiB,
  milestones: 256,
  /** A delegation's prompt or a strategy's objective. */
  promptChars: 1 * MiB,
  /** Tasks plus prerequisites in a task graph that is drawn as SVG. */
  drawnParts: 4000,
  /** Tasks, plus the columns that arrows cross, in the web panel's graph. A larger one is listed instead. */
  panelGraphParts: 6000,
  /** One file's diff in the web panel. */
  panelDiffBytes: 8 * MiB,
} as const
