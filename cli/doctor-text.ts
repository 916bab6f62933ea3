import type { Compiled } from '../specialists/compile.ts'
import { explain, type Explanation } from '../specialists/explain.ts'
import { lines } from '../support/text.ts'
import { show, type GlobalOptions } from './output.ts'

const activeOf = (entries: readonly { active: boolean }[]) =>
  `${entries.filter(({ active }) => active).length} of ${entries.length} active`

const summaryLines = (view: Explanation): string[] => [
  `Tool         ${view.toolName}${view.specialists.some(({ active }) => active) ? '' : ' (withdrawn: no specialist is active)'}`,
  `Specialists  ${activeOf(view.specialists)}`,
  `Strategies   ${activeOf(view.strategies)}${view.strategiesOffered ? '' : ' (hidden until enableStrategies)'}`,
  `Policy       ${view.policyDigest}`,
  ...view.diagnostics.map(({ severity, code, message }) => `${severity} [${code}] ${message}`),
  `Result       ${view.ok ? 'ok' : 'errors'}`,
]

const heading = (kind: string, { name, active, layer }: { name: string; active: boolean; layer?: string }) =>
  `${kind} ${name}: ${active ? 'active' : 'inactive'}, from ${layer}`

function specialistLines(specialist: Explanation['specialists'][number]): string[] {
  const { backend, result, readOnly, modes, defaultMode, routes, failover } = specialist
  const ways = modes.map((mode) => (mode === defaultMode ? `${mode} (default)` : mode))
  return [
    heading('Specialist', specialist),
    `  ${[`backend ${backend}`, `returns ${result}`, ...(readOnly ? ['read-only'] : []), ...ways].join(', ')}`,
    ...routes.map(({ id, provider, model, reasoningEffort, status, reason, unknown }) => {
      const effort = reasoningEffort === undefined ? '' : ` at ${reasoningEffort} effort`
      const notes = [status, ...(reason ? [reason] : []), ...unknown.map((name) => `${name} unknown`)]
      return `  route ${id}: ${provider}/${model}${effort} (${notes.join(', ')})`
    }),
    ...(routes.length === 0 ? ['  no route of its own'] : []),
    ...(routes.length > 1 ? [`  failover ${failover ? 'on' : 'off'}`] : []),
  ]
}

const strategyLines = (strategy: Explanation['strategies'][number]): string[] => [
  heading('Strategy', strategy),
  ...strategy.stages.map(
    ({ id, kind, specialist, needs }) =>
      `  ${id}: ${kind} by ${specialist ?? 'nobody'}${needs.length > 0 ? `, after ${needs.join(', ')}` : ''}`,
  ),
  `  ${Object.entries(strategy.limits)
    .map((limit) => limit.join(' '))
    .join(', ')}`,
]

const explanationLines = (view: Explanation): string[] => [
  ...view.specialists.flatMap(specialistLines),
  ...view.strategies.flatMap(strategyLines),
  ...view.disabled.map(({ kind, name, layer }) => `Disabled by ${layer}: ${kind}.${name}`),
  '',
  ...summaryLines(view),
]

/** Prints the diagnosis and returns the exit code. `host` holds what was found out about the real host. */
export async function showDiagnosis(
  compiled: Compiled,
  options: GlobalOptions,
  verbose: boolean,
  host?: Record<string, string>,
): Promise<number> {
  const view = await explain(compiled)
  const found = Object.entries(host ?? {}).map(
    ([name, text]) => `${name.padEnd(12)} ${text}${name === 'Node' ? ', which the host runs on' : ''}`,
  )
  show(options, { ...view, host }, () =>
    lines(...found, ...(verbose ? explanationLines : summaryLines)(view)),
  )
  return Number(!view.ok)
}
