import { writeFileSync } from 'node:fs'
import { defineConfig, type UserConfig } from 'tsdown'
import { jsonSchemaOf } from './catalog/json-schemas.ts'

const forNode = {
  platform: 'node',
  fixedExtension: false,
  checks: { bundlerTimings: false },
  // The host supplies its own packages at run time.
  deps: { neverBundle: [/^@deepseek-ai\//] },
} satisfies UserConfig

export default defineConfig([
  {
    ...forNode,
    // Each dynamic import becomes a chunk of its own, so a CLI command loads only what it uses.
    entry: { muster: 'cli/muster.ts', plugin: 'app/index.ts' },
    dts: false,
    onSuccess() {
      for (const name of ['plan', 'config'] as const)
        writeFileSync(`dist/${name}.schema.json`, jsonSchemaOf(name))
    },
  },
])
