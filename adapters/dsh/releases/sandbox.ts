// The single-file host from PyPI lacks the Landlock launcher that DSH's other builds have, so without bubblewrap
// it can confine nothing. Muster brings that launcher, and grants what the host would.
import type { Confined, Context, SandboxMode } from '../api.ts'
import { failureCodeOf } from '../failures.ts'

let hasLandlock: boolean | undefined

export async function confine(
  ctx: Context,
  argv: string[],
  policy: { mode: SandboxMode; workspaceRoot: string },
): Promise<Confined> {
  try {
    return await ctx.get('sandbox').confine(argv, policy)
  } catch (error) {
    if (failureCodeOf(error) !== 'SANDBOX_UNAVAILABLE') throw error
    const { grantArgs, launcherPath, probe, LAUNCHER_BIN } =
      await import('@deepseek-ai/node-addon-landlock-run')
    if (!(hasLandlock ??= probe() !== 'unusable')) throw error
    const readWrite = ['/dev/null', ...(policy.mode === 'read-only' ? [] : ['/tmp', policy.workspaceRoot])]
    return {
      argv: [launcherPath(), ...grantArgs({ readOnly: ['/'], readWrite }), '--', ...argv],
      runnerFailureRules: [{ fatalSignatures: [`${LAUNCHER_BIN}: `] }],
    }
  }
}
