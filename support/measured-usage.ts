interface Counted extends Record<'tokens' | 'requests' | 'input' | 'cached' | 'output' | 'unknown', number> {
  usd: number | null
  reserved: Record<'input' | 'output' | 'usd', number>
}

/** Usage as the provider reported it, without what was only reserved. The panel's page needs it too. */
export const measuredOf = ({ tokens, requests, input, cached, output, unknown, usd, reserved }: Counted) => ({
  tokens: tokens - reserved.input - reserved.output,
  requests: requests - unknown,
  input: input - reserved.input,
  cached,
  output: output - reserved.output,
  usd: usd === null ? null : usd - reserved.usd,
})
