import { defineConfig } from 'tsdown'

// Each dynamic import becomes a chunk of its own, so a CLI command loads only what it uses.
export default defineConfig({
  entry: { muster: 'cli/muster.ts', plugin: 'app/plugin.ts' },
  platform: 'node',
  fixedExtension: false,
  dts: false,
  // The host supplies its own packages at run time.
  deps: { neverBundle: [/^@deepseek-ai\//] },
})
