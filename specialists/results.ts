import * as z from 'zod'

const filled = z.string().regex(/\S/, 'Write something here')
const evidence = z.array(z.strictObject({ source: filled, detail: filled })).min(1)
const lines = z.array(z.string())
const finding = { title: z.string(), detail: z.string(), evidence }

/** The results that are data rather than prose, by contract. */
export const resultSchemas = {
  'findings-v1': z.strictObject({
    summary: z.string(),
    findings: z.array(z.strictObject(finding)),
    decisions: lines,
    verification: lines,
    openRisks: lines,
  }),
  'review-v1': z.strictObject({
    verdict: z.enum(['pass', 'needs-changes', 'block']),
    summary: z.string(),
    findings: z.array(
      z.strictObject({
        severity: z.enum(['low', 'medium', 'high', 'critical']),
        ...finding,
        recommendation: z.string(),
      }),
    ),
    verification: lines,
  }),
}
