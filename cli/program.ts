// Every command loads its code only when it runs, which keeps the quick ones quick.
import { Argument, Command, CommanderError, Option } from 'commander'
import { actions } from '../schemas/actions.ts'
import manifest from '../package.json' with { type: 'json' }
import { fail } from './output.ts'

const program = new Command('muster')
  .description('A team of agents whose work is checked, reviewed and merged before it reaches your project.')
  .version(manifest.version)
  .option('--repo <dir>', 'the repository (default: the current one)')
  .option('--json', 'print one JSON object on stdout')
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError('Run it with --help for an example.')
  .exitOverride()

type Handler = (...args: never[]) => unknown

/** The handler that `load` returns gets the arguments, then the command's own options with the global ones. */
const command = (usage: string, description: string, example: string, load: () => Promise<Handler>) =>
  program
    .command(usage)
    .description(description)
    .addHelpText('after', `\nExample:\n  muster ${example}`)
    .action(async function () {
      await Reflect.apply(await load(), undefined, [
        ...(this.processedArgs as unknown[]),
        this.optsWithGlobals(),
      ])
    })

const inHost = (hosted: Command) =>
  hosted
    .option('--config <file>', 'specialists and settings, as YAML or JSON')
    .option('--dsh <path>', 'the DSH to run in (default: MUSTER_DSH, a dsh on PATH, or the pinned one)')

const status = () => import('./status.ts')
const control = () => import('./control.ts')
const runs = () => import('./runs.ts')

command(
  'init',
  "Write muster.yaml, with the checks that the project's files suggest",
  'init',
  async () => (await import('./init/command.ts')).initCommand,
)
inHost(
  command(
    'run [goal]',
    'Run a mission from a goal or a plan',
    'run "Fix duplicate search results"',
    async () => (await import('./run.ts')).runCommand,
  )
    .option('--plan <file>', 'a plan in YAML or JSON; no planner takes part')
    .addOption(
      new Option(
        '--direct',
        "the goal is one task, with muster.yaml's checks; no planner takes part",
      ).conflicts('plan'),
    )
    .option('--apply', 'apply the result when the mission completes'),
)
inHost(
  command(
    'resume [id]',
    'Go on with a mission, or launch a draft',
    'resume',
    async () => (await import('./run.ts')).resumeCommand,
  ).option('--apply', 'apply the result when the mission completes'),
)
command(
  'list',
  "List the repository's missions",
  'list --all',
  async () => (await status()).listCommand,
).option('--all', 'of every repository')
command(
  'status [id]',
  'Show a mission (default: the latest)',
  'status --task dedupe',
  async () => (await status()).statusCommand,
).option('--task <id>', "show one task's evidence")
command(
  'diff [id]',
  'Show the accepted change',
  'diff | less',
  async () => (await import('./diff.ts')).diffCommand,
)
  .option('--task <id>', "show one task's work, accepted or not")
  .option('--stat', 'list only the changed files')
command(
  'report [id]',
  'Write an account fit for a pull request',
  'report > pr.md',
  async () => (await status()).reportCommand,
)
command(
  'apply [id]',
  'Merge the result into your files, staging nothing',
  'apply --branch fix-search',
  async () => (await control()).applyCommand,
).option('--branch <name>', 'create a branch with one commit for each task instead')
command(
  'undo [id]',
  'Take back what apply changed, keeping later edits',
  'undo',
  async () => (await control()).undoCommand,
)
for (const [action, description] of [
  ['pause', 'Halt a mission until it is resumed'],
  ['stop', 'End a mission for good, keeping its work'],
] as const)
  command(`${action} [id]`, description, action, async () => (await control()).haltCommand(action)).option(
    '--reason <text>',
    'kept with the decision',
  )
command(
  'decide',
  'Answer a notice, or change a mission',
  `decide raise_rework --task dedupe --changes '{maxRework: 4}'`,
  async () => (await control()).decideCommand,
)
  .addArgument(new Argument('<action>', 'the decision').choices(actions))
  .argument('[id]', 'the mission (default: the latest)')
  .option('--task <id>', 'the task that it is about')
  .option('--reason <text>', 'kept with the decision; for "answer", the answer')
  .option('--changes <yaml>', 'the new values, as YAML or JSON')
command(
  'clean',
  'Free the directories of missions that are not running',
  'clean',
  async () => (await import('./clean.ts')).cleanCommand,
)
command(
  'runs [id]',
  'Show delegations and strategies, with their receipts; pause, resume and stop take their ids too',
  'runs --all',
  async () => (await runs()).runsCommand,
).option('--all', 'of every directory')
command(
  'steer <id> <message>',
  'Send a message to the agents of a delegation or a strategy',
  'steer d-3f9a1c0b27de "Leave the public API alone"',
  async () => (await runs()).steerCommand,
)
for (const [name, description] of [
  ['doctor', "Check the host and a config, and try the project's checks"],
  ['explain', 'Show what a config comes to: specialists, routes and strategies'],
] as const)
  command(`${name} [config]`, description, `${name} config.yml --providers providers.yml`, async () =>
    (await import('./doctor.ts')).doctorCommand(name),
  )
    .option('--providers <file>', "a host's facts, in place of the real host")
    .option('--dsh <path>', 'the DSH to check')
inHost(
  command(
    'worker',
    "Run other machines' assignments and checks, through Temporal",
    'worker --queue gpu --concurrency 2',
    async () => (await import('./worker.ts')).workerCommand,
  )
    .option('--queue <name>', 'the queue to join (default: "default")')
    .option('--concurrency <count>', 'the most assignments at once, and the most checks', '4')
    .option('--name <name>', "shown where its members run (default: the machine's)"),
)

const machines = ['mission', 'task', 'attempt', 'review', 'queue', 'run'] as const
command(
  'prove',
  "Model-check the coordinator, or a plan's task graph",
  'prove --plan plan.yaml',
  async () => (await import('./prove.ts')).proveCommand,
)
  .option('--plan <file>', 'check this plan: every state if it is small, else by simulation')
  .option('--seed <number>', "a simulation's first seed", '1')
  .addOption(new Option('--only <text>', 'only the scenarios with this in their name').conflicts('plan'))
command(
  'paths',
  'Generate paths that take every transition',
  'paths review',
  async () => (await import('./paths.ts')).pathsCommand,
).addArgument(new Argument('[machine]', 'default: all').choices(machines))
command(
  'audit [id]',
  "Replay a mission's journal, and check it",
  'audit',
  async () => (await import('./audit.ts')).auditCommand,
)
command(
  'graph',
  "Export a statechart, or a mission's task graph",
  'graph task --format svg > task.svg',
  async () => (await import('./graph.ts')).graphCommand,
)
  .addArgument(new Argument('[machine]', 'default: mission').choices([...machines, 'tasks']))
  .argument('[id]', 'for "tasks", the mission (default: the latest)')
  .addOption(
    new Option('--format <format>', 'default: mermaid').choices(['stately', 'json', 'mermaid', 'svg']),
  )
  .option('--plan <file>', "draw this plan's tasks")
command(
  'inspect [id]',
  "Watch a mission in Stately's inspector",
  'inspect',
  async () => (await import('./inspect.ts')).inspectCommand,
).option('--inspector <url>', 'the page that is handed the events', 'https://stately.ai/inspect')
command(
  'schema',
  'Print a JSON Schema, for an editor to complete a plan, a config or muster.yaml with',
  'schema plan > plan.schema.json',
  async () => (await import('./schema.ts')).schemaCommand,
).addArgument(new Argument('<document>', 'what it describes').choices(['plan', 'config', 'project']))

export async function main(): Promise<void> {
  process.stdout.on('error', () => process.exit()) // The reader has gone, as after "| head".
  await program.parseAsync().catch((error: unknown) => {
    process.exitCode =
      error instanceof CommanderError ? 2 * Math.sign(error.exitCode) : fail(program.opts(), error)
  })
}
