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

const ofPage = ['react', 'react/jsx-runtime', 'react-dom']

/** One file whose `require` is the page's, which supplies React. Every other library is bundled. */
const forPage = (name: string, entry: string, before: string, after = ''): UserConfig => ({
  entry: { [name]: entry },
  inputOptions: { platform: 'browser' },
  format: 'cjs',
  target: 'es2023',
  minify: true,
  dts: false,
  checks: { bundlerTimings: false, moduleLevelDirective: false },
  define: { 'process.env.NODE_ENV': '"production"' },
  deps: { neverBundle: ofPage, alwaysBundle: (id) => !ofPage.includes(id), onlyBundle: false },
  outputOptions: {
    entryFileNames: '[name].js',
    postBanner: `${before}(require) => { const exports = {};`,
    postFooter: `return exports }${after}`,
  },
})

export default defineConfig([
  forPage(
    'client',
    'app/panel-client.ts',
    'window.__ModuleLoader__.load({ id: "dsh-muster", factory: ',
    '})',
  ),
  forPage('views', 'visualizations/panel/views.tsx', 'export default '),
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
