import { lines, paragraphs } from '../support/text.ts'
import type { Kind } from '../machines/messages.ts'
import { generatePaths } from '../proof/paths.ts'
import { transcript } from '../proof/trace.ts'
import { show, type GlobalOptions } from './output.ts'

export function pathsCommand(machine: Kind | undefined, options: GlobalOptions): void {
  const found = generatePaths(machine && [machine])
  show(options, found, () =>
    paragraphs(
      ...found.paths.map(({ scenario, inputs }, index) =>
        lines(`Path ${index + 1}, in ${scenario}`, ...transcript(inputs).map((line) => `  ${line}`)),
      ),
      lines(
        ...found.coverage.flatMap(({ machine: name, covered, transitions, unreachable }) => [
          `${name}: ${covered} of ${transitions} transitions covered`,
          ...unreachable.map((transition) => `  unreachable: ${transition}`),
        ]),
      ),
    ),
  )
}
