// ./dev demo: a whole mission on a sample project, in the real host.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { cacheDirectory } from '../adapters/dsh/launcher/pinned.ts'
import { scratchDirectory } from '../support/scratch.ts'
import { root } from './dev/checkout.ts'
import { selectedHost } from './hosts.ts'
import { makeSample, samplePlan, sampleScript } from './sample.ts'
import { startModel } from './scripted-model.ts'

const { values } = parseArgs({ options: { web: { type: 'boolean' } } })

// Not the temp directory, which the host's sandbox leaves writable. The next demo removes it.
const directory = await scratchDirectory(cacheDirectory(), 'demo')
const project = join(directory, 'shelf')
mkdirSync(project)
makeSample(project)

const model = process.env.DEEPSEEK_API_KEY
  ? undefined
  : await startModel(sampleScript(values.web ? 2500 : 200))
console.error(
  model
    ? 'No model is configured (DEEPSEEK_API_KEY), so a scripted one plays the agents. DSH, Git and the checks are real.'
    : 'Using your model, since DEEPSEEK_API_KEY is set. This spends tokens.',
)
const env = {
  ...process.env,
  ...model?.env,
  DSH_TELEMETRY_DISABLED: '1',
  DSH_HOME: join(directory, 'dsh'),
  MUSTER_HOME: join(directory, 'muster'),
  MUSTER_DSH: await selectedHost(),
}

async function run(program: string, ...args: string[]): Promise<boolean> {
  console.log(`\n$ ${[program, ...args.map((arg) => (arg.includes(' ') ? `"${arg}"` : arg))].join(' ')}`)
  const [file, ...first] = program === 'muster' ? [process.execPath, join(root, 'dist/muster.js')] : [program]
  const [code] = await once(spawn(file, [...first, ...args], { cwd: project, env, stdio: 'inherit' }), 'exit')
  return code === 0
}

if (values.web) {
  const { demoWeb } = await import('./demo-web.ts')
  await demoWeb(project, env)
  await model?.close()
  process.exit()
}

const done =
  (await run('muster', 'run', samplePlan.goal)) &&
  (await run('muster', 'apply')) &&
  (await run('git', '--no-pager', 'status', '--short')) &&
  (await run('node', '--test', '--test-reporter=spec'))
await model?.close()
console.log(`\nThe sample project is in ${project}`)
process.exitCode = Number(!done)
