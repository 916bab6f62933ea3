import { globSync, readFileSync, writeFileSync } from 'node:fs'
import { defineConfig, type UserConfig } from 'tsdown'
import { jsonSchemaOf } from './schemas/json-schemas.ts'

const forNode = {
  platform: 'node',
  fixedExtension: false,
  checks: { bundlerTimings: false },
  deps: {
    // The host supplies its own packages at run time.
    neverBundle: [/^@deepseek-ai\//],
    // As they are installed, these two take a command 167 files to load.
    alwaysBundle: [/^(zod|yaml)(\/|$)/],
    onlyBundle: false,
  },
} satisfies UserConfig

const ofPage = ['react', 'react/jsx-runtime', 'react-dom']

/** The licences of the bundled libraries ask that their text goes with them. */
const licences = (modules: string[]): string =>
  [...new Set(modules.flatMap((id) => id.match(/^\/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []))]
    .flatMap((cwd) =>
      globSync('[Ll][Ii][Cc][Ee][Nn]*', { cwd }).map(
        (name) => `${cwd.split('node_modules/').at(-1)}\n${readFileSync(`${cwd}/${name}`, 'utf8')}`,
      ),
    )
    .join('\n')
    .replace(/^/gm, '// ')

/** One file whose `require` is the page's, which supplies React. Every other library is bundled. */
const forPage = (file: string, entry: string, before: string, after = ''): UserConfig => ({
  entry,
  inputOptions: { platform: 'browser' },
  format: 'cjs',
  target: 'es2023',
  minify: true,
  dts: false,
  checks: { bundlerTimings: false, moduleLevelDirective: false },
  define: { 'process.env.NODE_ENV': '"production"' },
  deps: { neverBundle: ofPage, alwaysBundle: (id) => !ofPage.includes(id), onlyBundle: false },
  outputOptions: {
    entryFileNames: file,
    postBanner: `${before}(require) => { const exports = {};`,
    postFooter: ({ moduleIds }) => `return exports }${after}\n${licences(moduleIds)}`,
  },
})

export default defineConfig([
  forPage(
    'client.cjs',
    'app/panel-client.ts',
    'window.__ModuleLoader__.load({ id: "dsh-muster", factory: ',
    '})',
  ),
  forPage('views.js', 'visualizations/panel/views.tsx', 'export default '),
  {
    ...forNode,
    // Each dynamic import becomes a chunk of its own, so a CLI command loads only what it uses.
    entry: { muster: 'cli/muster.ts', plugin: 'app/index.ts', 'cli-plugin': 'cli/in-host/plugin.ts' },
    dts: false,
    outputOptions: { postFooter: ({ moduleIds }) => licences(moduleIds) },
    onSuccess() {
      for (const name of ['plan', 'config', 'project'] as const)
        writeFileSync(`dist/${name}.schema.json`, jsonSchemaOf(name))
    },
  },
])
