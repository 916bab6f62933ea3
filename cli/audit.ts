import { audit } from '../proof/audit.ts'
import { missionIdOf, withStore } from './lookup.ts'
import { show, type GlobalOptions } from './output.ts'

export const auditCommand = (id: string | undefined, options: GlobalOptions) =>
  withStore(async (store) => {
    const result = audit(store, id ?? (await missionIdOf(store, id, options)))
    const { finding, entries, steps } = result
    if (finding) process.exitCode = 1
    show(options, { ...result, ok: !finding }, () =>
      finding
        ? `[${finding.code}] ${finding.message} Do not trust ${result.id} from that entry on.`
        : `${result.id} is sound: ${entries} entries match their hashes, the invariants hold at each of ${steps} steps, and the stored snapshots agree.`,
    )
  })
