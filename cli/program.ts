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

const repeated = (value: string, earlier: string[] = []) => [...earlier, value]
const resultOption = () =>
  new Option('--result <number>', 'an earlier verified result, counted from 1').argParser(Number)
const choosing = (chooser: Command) =>
  chooser
    .option('--task <id>', 'only this task and its prerequisites; may be repeated', repeated)
    .addOption(resultOption())
const asking = (driving: Command) => inHost(driving).option('-y, --yes', 'ask nothing, even in a terminal')

const status = () => import('./status.ts')
const control = () => import('./control.ts')
const runs = () => import('./runs.ts')

command(
  'init',
  "Write muster.yaml, with the checks that the project's files suggest",
  'init',
  async () => (await import('./init/command.ts')).initCommand,
)
asking(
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
    .option('--apply', 'apply the result when the mission completes')
    .addOption(new Option('--draft', 'print the plan, and start nothing').conflicts('apply')),
)
asking(
  command(
    'resume [id]',
    'Go on with a mission, or launch a draft',
    'resume',
    async () => (await import('./run.ts')).resumeCommand,
  ).option('--apply', 'apply the result when the mission completes'),
)
command(
  'watch [id]',
  "Follow a mission: its members' tool calls, the checks' output and the changes so far",
  'watch --task dedupe',
  async () => (await import('./watch.ts')).watchCommand,
).option('--task <id>', 'follow one task, with its diff')
command(
  'steer <text...>',
  'Add a requirement to a running mission; an id may come first, also that of a delegation',
  'steer "Also keep numeric strings as seconds"',
  async () => (await control()).steerCommand,
).option('--task <id>', 'for this task alone')
asking(
  command(
    'revise <text...>',
    'Have a finished result changed, applied or not; an id may come first',
    'revise "Throw on a negative duration"',
    async () => (await import('./run.ts')).reviseCommand,
  ).option('--task <id>', 'the task that it is about'),
)
asking(
  command(
    'sync [id]',
    'Move the result onto your present files, and verify it again',
    'sync',
    async () => (await import('./run.ts')).syncCommand,
  ),
)
choosing(
  command(
    'try [words...]',
    'Open a shell, or run a command, in a copy of the result with its dependencies',
    'try -- npm test',
    async () => (await import('./try.ts')).tryCommand,
  ).usage('[options] [id] [-- command]'),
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
  .addOption(new Option('--last', 'only what changed since the result before').conflicts('task'))
  .addOption(resultOption().conflicts('task'))
  .option('--stat', 'list only the changed files')
command(
  'report [id]',
  'Write an account of the mission, in Markdown',
  'report --short | gh pr create --fill --body-file -',
  async () => (await status()).reportCommand,
).option('--short', 'only the text for a pull request')
choosing(
  inHost(
    command(
      'apply [id]',
      'Merge the result into your files, staging nothing',
      'apply --branch fix-search',
      async () => (await control()).applyCommand,
    ),
  ),
)
  .option('--branch <name>', 'create or update a branch with one commit for each task instead')
  .option(
    '--include <path>',
    'put your uncommitted edits to this path on the branch too; may be repeated',
    repeated,
  )
  .option('--no-check', 'do not check files that differ from the verified result')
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
