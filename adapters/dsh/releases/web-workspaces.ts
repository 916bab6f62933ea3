// The single-file host from PyPI keeps a package where its workspace controller cannot find it. The controller
// then fails to load, and the whole page with it. A resolve hook corrects the lookup, and changes no file.
import { registerHooks } from 'node:module'
import type { Context } from '../api.ts'

const controller = '@deepseek-ai/dsh-api-workspace-controller'
const misplaced = '@deepseek-ai/dsh-host-directory-picker'
/** This package has the misplaced one as a dependency of its own. */
const holder = `${misplaced}-browse`

interface Entry {
  options?: { name?: string }
  fiber?: unknown
  /** Loads the entry unless it is loaded or disabled. It joins a load that is under way. */
  refresh(): Promise<void>
}

/** Does nothing on a host whose controller loads, or that has none. */
export async function repairWorkspaceController(ctx: Context): Promise<void> {
  const entries = [...(ctx.get('loader')?.entries() ?? [])] as Entry[]
  const entry = entries.find(({ options }) => options?.name === controller)
  await entry?.refresh()
  if (!entry || entry.fiber) return

  const hooks = registerHooks({
    resolve(specifier, context, next) {
      if (specifier === misplaced && context.parentURL?.includes(controller))
        return next(misplaced, { ...context, parentURL: next(holder, context).url })
      const found = next(specifier, context)
      // Node remembers that a module has failed, so the second try needs another address.
      return specifier === controller ? { ...found, url: `${found.url}?mended` } : found
    },
  })
  await entry.refresh().finally(() => hooks.deregister())
}
