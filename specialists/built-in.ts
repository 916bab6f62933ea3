import type * as z from 'zod'
import type { layerSchema } from './layers.ts'

type Layer = z.input<typeof layerSchema>
type Stage = NonNullable<Layer['strategies']>[string]['stages'][number]

export const builtInId = 'built-in'

const plain = { maxDepth: 1, defaultRunInBackground: false }

/** These specialists name no model, so they use that of the conversation that calls them. */
export const builtInSpecialists: Layer = {
  id: builtInId,
  specialists: {
    quick: {
      description: 'Small, clear jobs: find, read, extract, summarise.',
      persona: 'You do one small job. Answer briefly, and give the path of everything that you cite.',
      ...plain,
    },
    deep: {
      description: 'Hard jobs: design, debug, implement.',
      persona:
        'You see one hard job through. Read the code before you change it, test what you change, and report what you did and what you saw.',
      ...plain,
    },
    review: {
      description: 'Read-only review that returns a verdict and findings.',
      persona:
        'You review work that someone else did. Check each claim against the files. Report only faults that you can point to, each with a remedy.',
      toolFilter: { deny: ['write', 'edit', 'str_replace_editor'] },
      ...plain,
      result: 'review-v1',
    },
  },
}

const objective = { artifact: 'objective', contract: 'objective-v1' } as const
const review = { artifact: 'review', contract: 'review-v1' } as const
const text = (artifact: string) => ({ artifact, contract: 'text' }) as const
const minutes = (count: number) => count * 60_000

const delegate = (
  id: string,
  member: string,
  inputs: Stage['inputs'],
  output: Stage['output'],
  prompt: string,
): Stage => ({ kind: 'delegate', id, member, inputs, output, prompt })

export const builtInStrategies: Layer = {
  id: builtInId,
  cohorts: {
    'independent-review': {
      description: 'An author, and a reviewer who had no part in the work.',
      members: { executor: { specialist: 'deep' }, reviewer: { specialist: 'review' } },
    },
    'research-panel': {
      description: 'Up to three researchers, and an editor for what they find.',
      members: {
        researchers: { specialist: 'quick', minParticipants: 2, maxParticipants: 3 },
        synthesizer: { specialist: 'deep' },
      },
    },
    'plan-execute-review': {
      description: 'A planner, an author and a reviewer.',
      members: {
        planner: { specialist: 'deep' },
        executor: { specialist: 'deep' },
        reviewer: { specialist: 'review' },
      },
    },
  },
  strategies: {
    'independent-review': {
      description: 'One agent does the work and another reviews it.',
      cohort: 'independent-review',
      stages: [
        delegate(
          'execute',
          'executor',
          [objective],
          text('execution'),
          'Do what the objective asks. Say what you changed and how you checked it.',
        ),
        delegate(
          'review',
          'reviewer',
          [objective, text('execution')],
          review,
          'Judge whether the work meets the objective. Trust the files over the report.',
        ),
      ],
      completion: review,
      limits: { maxAgents: 2, maxConcurrent: 1, deadlineMs: minutes(15), maxOutputBytes: 512 * 1024 },
      memberFailure: 'fail',
    },
    'research-panel': {
      description: 'Three agents research apart and a fourth merges their answers.',
      cohort: 'research-panel',
      stages: [
        {
          kind: 'fanout',
          id: 'research',
          member: 'researchers',
          count: 3,
          minSuccess: 2,
          allowDegraded: true,
          inputs: [objective],
          output: text('findings'),
          prompt: 'Research the objective on your own. Give a source for each claim.',
        },
        {
          kind: 'synthesize',
          id: 'synthesis',
          member: 'synthesizer',
          inputs: [objective, { ...text('findings'), collection: true, optional: true }],
          output: text('synthesis'),
          prompt: 'Merge the findings into one answer. Keep their sources, and say where they disagree.',
        },
      ],
      completion: text('synthesis'),
      limits: { maxAgents: 4, maxConcurrent: 3, deadlineMs: minutes(15), maxOutputBytes: 1024 * 1024 },
      memberFailure: 'allow-partial',
    },
    'plan-execute-review': {
      description: 'Plan, do, review, then mend what the review found.',
      cohort: 'plan-execute-review',
      stages: [
        delegate(
          'plan',
          'planner',
          [objective],
          text('plan'),
          'Write a short plan for the objective, with a way to check each step. Change no file.',
        ),
        delegate(
          'execute',
          'executor',
          [objective, text('plan')],
          text('execution'),
          'Carry out the plan. Say what you changed and how you checked it.',
        ),
        delegate(
          'review',
          'reviewer',
          [text('plan'), text('execution')],
          review,
          'Judge whether the work follows the plan and is correct. Trust the files over the report.',
        ),
        delegate(
          'repair',
          'executor',
          [objective, text('plan'), text('execution'), review],
          text('final'),
          'Mend each fault that the review found, if any. Then report where the objective stands.',
        ),
      ],
      advancement: { kind: 'stair-step', plannerMember: 'planner', verifierMember: 'reviewer' },
      completion: text('final'),
      limits: { maxAgents: 4, maxConcurrent: 1, deadlineMs: minutes(30), maxOutputBytes: 1024 * 1024 },
      memberFailure: 'fail',
    },
  },
}

const externalAgents = {
  codex: 'OpenAI Codex',
  'claude-code': 'Claude Code',
  'oh-my-pi': 'oh-my-pi',
  'kimi-code': 'Kimi Code',
  'grok-build': 'Grok Build',
  pi: 'Pi',
  'github-copilot': 'GitHub Copilot CLI',
  hermes: 'Hermes',
  zcode: 'ZCode',
}

/** Each is active once the host has a subagent backend of the same name. */
export const externalAgentsLayer = {
  id: 'external-agents',
  specialists: Object.fromEntries(
    Object.entries(externalAgents).map(([name, product]) => [
      name,
      {
        description: `${product}, a separate agent with its own model and tools.`,
        subagentProvider: name,
        maxDepth: 'provider-managed' as const,
        defaultRunInBackground: false,
      },
    ]),
  ),
} as const satisfies Layer
