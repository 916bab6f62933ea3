// Stands in for the muster command: node cli.ts PLUGIN REQUEST
import { runInHost } from '../../../adapters/dsh/launch.ts'

const [plugin, request] = process.argv.slice(2)
process.exitCode = await runInHost({ dsh: process.env.MUSTER_DSH, plugin, request: JSON.parse(request) })
