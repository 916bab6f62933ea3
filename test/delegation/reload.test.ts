import { expect, test } from 'vitest'
import { plugin, until, webHost } from './web-host.ts'

const rows = (guidance) => [{ insert: [{ id: 'muster', name: plugin, config: { guidance } }] }]
const scribe = { description: 'Writes.', defaultRunInBackground: false }

const host = await webHost(false, {
  // The host watches the patch in its home, and not one from the command line.
  files: { 'cordis.patch.yml': rows('Before.') },
  presets: { own: [{ id: 'own', name: plugin, config: { toolName: 'ask', specialists: { scribe } } }] },
})

test("a preset's tool goes on working after the first row is reloaded", async () => {
  const ask = (talk) => talk.legion({ specialist: 'scribe', prompt: 'Go.' }, 'ask')
  const older = await host.talk(undefined, { agentPreset: 'own' })
  expect(await ask(older)).toContain('scribe: completed')

  host.put('cordis.patch.yml', rows('After.'))
  await until(async () => (await (await host.talk()).tool())?.description.includes('After.'))
  for (const talk of [older, await host.talk(undefined, { agentPreset: 'own' })]) {
    expect(await ask(talk)).toContain('scribe: completed')
    expect(talk.requests.at(-1).tools).not.toContain('legion')
  }
})
