import { expect } from 'vitest'
import { openStore } from '../../persistence/store.ts'
import { audit } from '../../proof/audit.ts'

/** Audits every mission in a MUSTER_HOME, of which there must be one at least. */
export function expectAudited(home: string): void {
  const store = openStore(home)
  try {
    const audits = store.missions().map(({ id }) => audit(store, id))
    expect(audits).not.toEqual([])
    expect(audits.filter(({ finding }) => finding)).toEqual([])
  } finally {
    store.close()
  }
}
