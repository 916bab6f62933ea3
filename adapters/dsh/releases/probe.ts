import { createRequire } from 'node:module'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { refusal } from '../../../support/refusal.ts'
import type { Context, Dsh, HostExports, HostServices } from '../api.ts'
import { testedReleases } from './versions.ts'

/** The functions that each service must have. `a|b` means that releases differ, and either name will do. */
const services: Record<keyof HostServices, string[]> = {
  agents: ['get', 'list', 'create', 'resume'],
  agentDefaultModel: ['currentSelection'],
  commands: ['register'],
  llm: [
    'listProviders',
    'resolveModelInfo',
    'listModels',
    'listConfigurableProviders',
    'resolveCallConfig',
    'registerAdapter',
  ],
  sandbox: ['confine'],
  sessionPersistence: ['open|inspect'],
  sessions: ['flush'],
  subprocess: ['spawn'],
  tools: ['register', 'schemas', 'restrict', 'guard', 'presentAs|setExecutor'],
}
const serviceNames = Object.keys(services) as (keyof HostServices)[]

const packages: Record<string, (keyof HostExports)[]> = {
  '@deepseek-ai/dsh-llm': ['createUserMessage', 'LlmAdapter', 'LlmError', 'APP_IDENTITY'],
  '@deepseek-ai/dsh-session': ['KNOWN_SESSION_EVENT_TYPES'],
  '@deepseek-ai/dsh-subagent': ['snapshotSubagentDescriptor', 'appendDelegatedPolicyOverrides'],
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

/** Resolves the package from the profile, as the host does, because Muster may be installed anywhere. */
async function importFromHost(ctx: Context, name: string): Promise<object | undefined> {
  try {
    const path = createRequire(ctx.baseUrl ?? import.meta.url).resolve(name)
    return (await import(pathToFileURL(path).href)) as object
  } catch {
    return undefined
  }
}

function lacking(label: string, holder: object | undefined, names: readonly string[]): string[] {
  if (!holder) return [label]
  return names
    .filter((name) => name.split('|').every((each) => Reflect.get(holder, each) === undefined))
    .map((name) => `${name.replace('|', ' or ')} of ${label}`)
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
  Object.assign(helpers, await importFromHost(ctx, '@deepseek-ai/dsh-tool-executor-native'))
  if (missing.length === 0) return { ...(helpers as HostExports), ctx }
  throw refusal(
    'host_incompatible',
    `This DeepSeek Harness lacks what Muster needs: ${missing.join(', ')}.`,
    `Enable it in the profile, update Muster, or use DeepSeek Harness ${testedReleases.at(-1)}.`,
  )
}
