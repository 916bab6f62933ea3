/** The release in `host/`, which the CLI can install with npm alone. No earlier one can run Muster. */
export const pinnedRelease = '0.1.0-rc.8'

/** The releases that Muster's tests run on, oldest first. Any other is tried before its first mission. */
export const testedReleases: readonly string[] = [pinnedRelease, '0.2.1-rc.2']
