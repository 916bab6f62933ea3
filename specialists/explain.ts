import { prerequisites } from './check-strategy.ts'
import type { Compiled } from './compile.ts'
import { isError } from './diagnostic.ts'
import { entryNamed, entryKinds } from './layers.ts'
import { isReadOnly } from './specialist.ts'

const byName = <Entry>(entries: Readonly<Record<string, Entry>>) =>
  Object.entries(entries).sort(([a], [b]) => (a < b ? -1 : 1))

/** Equal data gets the same digest, whatever the order of its keys. */
async function digest(value: unknown): Promise<string> {
  const text = JSON.stringify(value, (_, part: unknown) =>
    part && typeof part === 'object' && !Array.isArray(part) ? Object.fromEntries(byName({ ...part })) : part,
  )
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text)))
  return `sha256:${Array.from(hash, (byte) => byte.toString(16).padStart(2, '0')).join('')}`
}

export type Explanation = Awaited<ReturnType<typeof explain>>

/** The view that `muster explain --json` prints. */
export async function explain({ config, facts, specialists, strategies, diagnostics }: Compiled) {
  // The digest leaves out legacy spellings and layers, because they do not change the policy.
  const { hints: _, origins, prompts, ...policy } = config
  return {
    version: 1,
    kind: 'legion-explain',
    ok: !diagnostics.some(isError),
    toolName: config.toolName,
    defaultSpecialist: config.defaultSpecialist ?? null,
    strategiesOffered: config.enableStrategies,
    policyDigest: await digest(policy),
    resourceDigest: await digest(prompts),
    catalogDigest: await digest({ policy, prompts, providers: facts.providers, models: facts.models }),
    specialists: byName(specialists).map(([name, { active, defaultMode, modes, routes }]) => {
      const specialist = config.specialists[name]!
      return {
        name,
        layer: origins.specialists[name],
        active,
        backend: specialist.subagentProvider,
        defaultMode,
        modes,
        result: specialist.result,
        readOnly: isReadOnly(specialist),
        failover: specialist.failover,
        routes: routes.map(({ route: { instructions: __, ...route }, status, fault, unknown }) => ({
          ...route,
          status,
          reason: fault?.code,
          unknown,
        })),
      }
    }),
    strategies: byName(strategies).map(([name, { active }]) => {
      const { cohort, stages, limits, completion } = config.strategies[name]!
      const members = entryNamed(config.cohorts, cohort)?.members ?? {}
      return {
        name,
        layer: origins.strategies[name],
        active,
        cohort,
        stages: stages.map((stage) => ({
          id: stage.id,
          kind: stage.kind,
          specialist: entryNamed(members, stage.member)?.specialist ?? null,
          needs: prerequisites(stage, stages).map(({ id }) => id),
        })),
        result: completion.contract,
        limits,
      }
    }),
    disabled: entryKinds.flatMap((kind) =>
      byName(origins[kind])
        .filter(([name]) => !Object.hasOwn(config[kind], name))
        .map(([name, layer]) => ({ kind, name, layer })),
    ),
    diagnostics: diagnostics.map(({ severity, code, what, next }) => ({
      severity,
      code,
      message: `${what} ${next}`,
    })),
  }
}
