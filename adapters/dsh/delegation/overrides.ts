import type { Overrides } from '../../../actors/ports/delegation.ts'
import { messageOf, refusal } from '../../../catalog/refusal.ts'
import type { Context } from '../api.ts'
import { importFromHost } from '../probe.ts'
import type { SettingsService } from './api.ts'

/** What a user stored for dsh-legion still counts, below Muster's own section. */
const namespaces = ['legion', 'muster']

interface Schemastery {
  default: { any(): unknown; dict(values: unknown): unknown }
}

export async function connectOverrides(ctx: Context): Promise<Overrides> {
  const { default: schema } = (await importFromHost(ctx, '@deepseek-ai/schemastery')) as Schemastery
  const sections = new Map<string, ReturnType<SettingsService['register']>>()
  const listeners: (() => Promise<void>)[] = []
  const changed = () => Promise.all(listeners.map((listener) => listener()))

  await ctx.inject(['settings'], (scope) => {
    for (const namespace of namespaces)
      try {
        // The host validates nothing: a bad section at start-up would cost the namespace until a restart.
        const section = scope.get('settings')!.register(namespace, schema.dict(schema.any()))
        section.watch(changed)
        sections.set(namespace, section)
      } catch (error) {
        console.error(`Muster ignores the settings under "${namespace}": ${messageOf(error)}`)
      }
    scope.effect(() => () => sections.clear())
    void changed()
  })

  return {
    read: () => namespaces.map((namespace) => Object(sections.get(namespace)?.get()) as object),
    watch: (listener) => void listeners.push(listener),
    async write(section) {
      const own = sections.get('muster')
      if (!own)
        throw refusal('no_settings', 'This host stores no settings.', "Edit the plugin's row instead.")
      await own.replace(section)
    },
  }
}
