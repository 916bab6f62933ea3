import { createRequire } from 'node:module'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { refusal } from '../../catalog/refusal.ts'
import type { Context, Dsh, Helpers, Services } from './api.ts'

const services: { [K in keyof Services]: (keyof Services[K] & string)[] } = {
  agents: ['get', 'list', 'create', 'resume'],
  agentDefaultModel: ['currentSelection'],
  commands: ['register'],
  llm: ['listProviders', 'resolveModelInfo', 'listModels', 'listConfigurableProviders', 'resolveCallConfig'],
  sandbox: ['confine'],
  sessionPersistence: ['inspect'],
  sessions: ['flush'],
  subprocess: ['spawn'],
  tools: ['register', 'schemas', 'restrict', 'guard', 'presentAs'],
}
const serviceNames = Object.keys(services) as (keyof Services)[]

const packages: Record<string, (keyof Helpers)[]> = {
  '@deepseek-ai/dsh-llm': ['createUserMessage'],
  '@deepseek-ai/dsh-subagent': [
    'snapshotSubagentDescriptor',
    'seedDescriptorTurn',
    'appendDelegatedPolicyOverrides',
  ],
}

/** Plugins load side by side, so a service counts as missing only once the others are done. */
async function servicesSettled(ctx: Context): Promise<void> {
  const othersAreLoading = (): boolean =>
    [...(ctx.get('loader')?.entries() ?? [])].some(
      (entry) =>
        entry !== ctx.fiber.entry &&
        !(entry.subtree ?? entry.subgroup) &&
        Boolean(entry._initTask ?? entry.fiber?.inertia),
    )
  const deadline = Date.now() + 60_000
  while (serviceNames.some((name) => !ctx.get(name)) && othersAreLoading() && Date.now() < deadline)
    await sleep(5)
}

/** Resolves from the profile, as the host does for its own rows, wherever Muster's files lie. */
export async function importFromHost(ctx: Context, name: string): Promise<object | undefined> {
  try {
    const path = createRequire(ctx.baseUrl ?? import.meta.url).resolve(name)
    return (await import(pathToFileURL(path).href)) as object
  } catch {
    return undefined
  }
}

function lacking(label: string, holder: object | undefined, functions: readonly string[]): string[] {
  if (!holder) return [label]
  return functions
    .filter((name) => typeof Reflect.get(holder, name) !== 'function')
    .map((name) => `${name}() of ${label}`)
}

export async function probe(ctx: Context): Promise<Dsh> {
  await servicesSettled(ctx)
  const missing = serviceNames.flatMap((name) =>
    lacking(`the service ${name}`, ctx.get(name), services[name]),
  )
  const helpers = {}
  for (const [name, functions] of Object.entries(packages)) {
    const exported = await importFromHost(ctx, name)
    missing.push(...lacking(`the package ${name}`, exported, functions))
    Object.assign(helpers, exported)
  }
  if (missing.length === 0) return { ...(helpers as Helpers), ctx }
  throw refusal(
    'host_incompatible',
    `This DeepSeek Harness lacks what Muster needs: ${missing.join(', ')}.`,
    'Enable it in the profile, update Muster, or use DeepSeek Harness 0.1.0-rc.8.',
  )
}
