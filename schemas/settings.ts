import * as z from 'zod'
import { budgetSchema } from './budget.ts'
import { identifier } from './fields.ts'

const perMillion = z.number().nonnegative()

const gitAddress = z
  .string()
  .refine((address) => /^(\/|[^/:-][^/:]*:.)/.test(address), {
    error: 'every machine must be able to use it, which a name or a relative path does not allow',
    params: { next: 'Give the URL of the remote, or an absolute path.' },
  })
  // The address must hold no secret, because it is stored with the mission and sent to every worker.
  .refine((address) => !/^https?:\/\/([^/]*@|.*\?)|^\w+:\/\/[^/]*:[^/]*@/i.test(address), {
    error: 'it must hold no credentials',
    params: { next: "Leave them out, and use each machine's SSH key or Git credential helper." },
  })

const remoteSchema = z.strictObject({
  git: gitAddress.describe('The Git remote that commits travel through'),
  queue: identifier.default('default').describe('For work whose task and specialist name no queue'),
  profile: z.string().min(1).optional().describe("A profile of Temporal's temporal.toml"),
  lostAfterSeconds: z
    .number()
    .min(3)
    .max(3600)
    .default(60)
    .describe('A worker or coordinator that is silent for this long counts as lost'),
})

export type RemoteSettings = z.infer<typeof remoteSchema>

/** The usual names of model providers' keys. The host's settings can name more. */
export const providerKey =
  /^(DEEPSEEK|OPENAI|AZURE_OPENAI|ANTHROPIC|GEMINI|OPENROUTER|GROQ|MISTRAL|XAI|CEREBRAS|MOONSHOT|KIMI|ZAI|MINIMAX|DASHSCOPE|TOGETHER|FIREWORKS)_(API_KEY|O?AUTH_TOKEN)$/

const passedVariable = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'Give the name of one variable, without its value')
  .refine((name) => !providerKey.test(name) && !/^DSH_/i.test(name), {
    error: "a model provider's key or a variable of the host is never passed on",
    params: { next: 'Give the tests a variable of their own.' },
  })

/** Muster's own keys in the config document, beside those of the specialist catalog. */
export const settingsShape = {
  budget: budgetSchema.default({}).describe('For a mission whose plan sets no such limit'),
  taskBudget: budgetSchema.default({}).describe('For a task that sets no such limit'),
  plannerBudget: z
    .strictObject({ tokens: z.int().positive().default(10_000_000), steps: z.int().positive().default(100) })
    .prefault({})
    .describe('For each turn of the planner of "muster run"'),
  prices: z
    .record(
      z.string(),
      z.strictObject({ input: perMillion, cached: perMillion.optional(), output: perMillion }),
    )
    .default({})
    .describe('US dollars per million tokens, by "provider/model" or "model"'),
  authorizedWorkspaces: z
    .array(z.string().min(1))
    .default([])
    .describe("Roots under which a mission may run, besides its conversation's directory"),
  checkMinutes: z.number().positive().max(1440).default(15).describe('A check that runs longer is red'),
  silenceMinutes: z
    .number()
    .positive()
    .max(1440)
    .default(20)
    .describe('A member that shows no activity for this long is replaced'),
  outageMinutes: z
    .number()
    .positive()
    .max(10_080)
    .default(60)
    .describe('How long members and the planner wait for a provider that fails or pushes back'),
  memberTools: z
    .array(z.string().min(1))
    .default([])
    .describe(
      'Further tools of the host for members, such as mcp__github__*. The sandbox does not confine them.',
    ),
  parallelChecks: z.int().min(1).max(64).optional().describe('Default: the number of cores'),
  allowUnconfined: z.boolean().default(false).describe('Start missions where the host has no sandbox'),
  passEnv: z
    .array(passedVariable)
    .default([])
    .describe('Variables that checks and members get although their names look like secrets'),
  writablePaths: z
    .array(z.string().regex(/^~?\//, 'Give an absolute path, or one that starts with ~/'))
    .default([])
    .describe('Folders that checks and members may write to, and then all share'),
  notify: z
    .string()
    .min(1)
    .optional()
    .describe(
      "A shell command that runs when a mission needs a decision or ends, with the mission's JSON view on stdin",
    ),
  remote: remoteSchema.optional().describe('Run members and checks on remote workers, through Temporal'),
}

export const settingsSchema = z.strictObject(settingsShape)
export type Settings = z.infer<typeof settingsSchema>
export type Prices = Settings['prices']
