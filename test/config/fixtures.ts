import { compile } from '../../specialists/compile.ts'
import { parseConfig } from '../../schemas/config.ts'

const can = (all) => ({
  continuable: all,
  capabilities: { outputSchema: all, depthLimit: all, toolFilter: all, persona: all },
})

export const providers = { spawn: can(true), fork: can(true), codex: can(false) }
export const fixture = { version: 1, kind: 'legion-provider-snapshot', providers }

export const models = {
  acme: {
    small: { contextWindow: 8000, defaultMaxTokens: 1000, efforts: [] },
    large: { contextWindow: 200_000, defaultMaxTokens: 32_000, efforts: ['low', 'high'] },
  },
  open: {},
}

export const compiled = (document, facts = { providers, models }) =>
  compile({ ...parseConfig(document), prompts: {} }, facts)

export const codes = (document, facts) =>
  compiled(document, facts).diagnostics.map(({ severity, code }) => `${severity} ${code}`)

export const objective = { artifact: 'objective', contract: 'objective-v1' }

export const stage = (id, member, inputs = [objective], more = {}) => ({
  kind: 'delegate',
  id,
  member,
  inputs,
  output: { artifact: id, contract: 'text' },
  prompt: `Do the ${id} part.`,
  ...more,
})

export const text = (artifact, more = {}) => ({ artifact, contract: 'text', ...more })
