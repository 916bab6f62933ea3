import { gitRepositories } from '../adapters/git/index.ts'
import { musterHome } from '../app/home.ts'
import { faultsIn, faultText, type Fault } from '../support/refusal.ts'
import { counted, lines } from '../support/text.ts'
import { withStore } from './lookup.ts'
import { show, type GlobalOptions } from './output.ts'

/** Frees the directories of missions that nobody drives. Their content is saved, and they are rebuilt on resume. */
export const cleanCommand = (options: GlobalOptions) =>
  withStore(async (store) => {
    const repositories = gitRepositories(musterHome())
    const freed: { id: string; bytes: number }[] = []
    const kept: Fault[] = []
    const busy: string[] = []
    for (const { id, root } of store.missions({ kind: 'mission' })) {
      const repository = repositories.repository(root, id, store.firstRoot(id))
      if (!(await repository.hasDirectories())) continue
      const lease = store.isLeased(id) ? undefined : store.lease(id)
      if (!lease) {
        busy.push(id)
        continue
      }
      try {
        const result = await repository.release()
        freed.push({ id, bytes: result.freedBytes ?? 0 })
        kept.push(...result.kept)
      } catch (error) {
        kept.push(...faultsIn(error)) // The other missions' space can still be freed.
      } finally {
        lease.release()
      }
    }
    const size = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`
    const freedBytes = freed.reduce((sum, { bytes }) => sum + bytes, 0)
    show(options, { freed, freedBytes, busy, kept }, () =>
      lines(
        ...freed.map(({ id, bytes }) => `${id}  ${size(bytes)}`),
        ...busy.map((id) => `${id}  running, left alone`),
        ...kept.map(faultText),
        `Freed ${size(freedBytes)} from ${counted(freed.length, 'mission')}. All work and results are kept.`,
      ),
    )
    if (kept.length > 0) process.exitCode = 1
  })
