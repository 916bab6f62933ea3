/** Tokens as a provider reports them: `input` includes `cached`. */
export interface Usage {
  input: number
  cached: number
  output: number
}

export interface ReplyOptions {
  delayMs?: number
  /** Replaces the estimate. `null` reports no usage at all. */
  usage?: Partial<Usage> | null
}

export interface Reply extends ReplyOptions {
  text?: string
  /** `arguments` is JSON text. */
  calls?: { name: string; arguments: string }[]
  failure?: { status: number; body: unknown; headers: Record<string, string> }
  /** Where the connection is cut. */
  drop?: 'mid-stream' | 'before the headers'
  /** The server's own limit on this reply's tokens, below the request's cap. */
  cutAt?: number
  /** Replaces the reason with which the reply ends. */
  finish?: string
}

export const say = (text: string, options?: ReplyOptions): Reply => ({ text, ...options })

/** Arguments given as a string are sent as they are, so they may be broken JSON. */
export const call = (name: string, args: unknown = {}, options?: ReplyOptions): Reply => ({
  calls: [{ name, arguments: typeof args === 'string' ? args : JSON.stringify(args) }],
  ...options,
})

export const bash = (command: string, options?: ReplyOptions): Reply =>
  call('bash', { command, description: 'Run a command' }, options)

/** An HTTP error. A string becomes the message of the provider's error object. */
export const fail = (
  status: number,
  body: unknown = `Scripted failure ${status}`,
  headers: Record<string, string> = {},
  options?: ReplyOptions,
): Reply => ({
  failure: { status, body, headers },
  ...options,
})

/** Starts an answer and cuts the connection. */
export const dropStream = (options?: ReplyOptions): Reply => ({
  text: 'I will',
  drop: 'mid-stream',
  ...options,
})

/** Several replies as one: their texts, then their calls. */
export const combine = (replies: Reply[]): Reply => ({
  ...(Object.assign({}, ...replies) as Reply),
  text: replies.map(({ text = '' }) => text).join(''),
  calls: replies.flatMap(({ calls = [] }) => calls),
})
