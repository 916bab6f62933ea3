// Stands in for the muster command: node cli.ts PLUGIN REQUEST
import { runInChosenHost } from '../../../adapters/dsh/launcher/choose-host.ts'
import { musterHome } from '../../../app/home.ts'

const [plugin, request] = process.argv.slice(2)
process.exitCode = await runInChosenHost(undefined, {
  plugin,
  request: JSON.parse(request),
  musterHome: musterHome(),
  onOutput: (value) => console.log(JSON.stringify(value)),
  say: console.error,
})
