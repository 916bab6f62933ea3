// The import table of CONTRIBUTING.md. A folder may always import itself.
const ports = 'actors/ports/'
const data = ['support/', 'schemas/', 'specialists/']
const panelBackend = 'visualizations/panel/backend/'
const runtime = ['machines/', 'actors/', 'verification/', ...data]
const wiring = [...runtime, 'persistence/', 'adapters/', 'visualizations/']
const layers = {
  machines: {},
  support: {},
  // These two import each other, because a config holds specialists and their schemas use the common fields.
  'schemas|specialists': { uses: data },
  verification: { uses: ['support/', 'schemas/'], types: [ports] },
  actors: { uses: ['machines/', 'verification/', ...data] },
  persistence: { except: 'persistence/upgrade/', uses: [ports, ...data], types: ['machines/'] },
  'persistence/upgrade': { uses: [ports, 'machines/', 'actors/runtime/(run-)?facts', ...data] },
  'adapters/[^/]+': { uses: [ports, ...data], types: ['machines/'] },
  proof: { uses: ['machines/', 'actors/', ...data] },
  visualizations: {
    except: panelBackend,
    uses: ['machines/', 'verification/', ...data],
    types: ['actors/view/', ports, panelBackend],
  },
  'visualizations/panel/backend': { uses: [...runtime, 'visualizations/graph/'] },
  app: { uses: wiring },
  worker: { uses: [...runtime, 'persistence/', 'adapters/', 'app/'] },
  cli: { uses: [...wiring, 'app/', 'proof/', 'worker/'] },
}

const startingWith = (prefixes) => `^(${prefixes.join('|')})`
const ours = { dependencyTypes: ['local'] }

const layerRules = Object.entries(layers).flatMap(([folder, { except, uses = [], types = [] }]) => {
  const from = { path: `^(${folder})/`, ...(except && { pathNot: `^${except}` }) }
  const name = folder.match(/\w+/g).join('-')
  return [
    {
      name: `${name}-imports`,
      from,
      to: { ...ours, pathNot: startingWith(['$1/', 'package\\.json$', ...uses, ...types]) },
    },
    ...types.map((path) => ({
      name: `${name}-imports-only-types`,
      from,
      to: { path: `^${path}`, dependencyTypesNot: ['type-only'] },
    })),
  ]
})

export default {
  forbidden: [
    ...layerRules,
    {
      name: 'machines-are-pure',
      from: { path: '^machines/' },
      to: { pathNot: '^(machines|node_modules/xstate)/' },
    },
    {
      name: 'host-calls-stay-in-their-adapter',
      from: { pathNot: '^adapters/dsh/' },
      to: { path: '(^|node_modules/)@deepseek-ai/', dependencyTypesNot: ['type-only'] },
    },
    { name: 'no-cycles', from: {}, to: { circular: true } },
  ].map((rule) => ({ ...rule, severity: 'error' })),
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
}
