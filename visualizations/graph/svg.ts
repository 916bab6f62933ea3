import { createMermaid } from 'mermaid'
import verdana from 'mermaid/fonts/verdana.json' with { type: 'json' }

const mermaid = createMermaid()
mermaid.initialize({
  // Plain colours, which every viewer understands.
  output: { cssVariables: false },
  // Boxes are sized for a wide font, so the text still fits where another stands in for it.
  fontTables: [verdana],
  fontFamily: 'Verdana, sans-serif',
  maxTextSize: 1_000_000,
})

/** An `<svg>` element that can stand alone in a file or inline in a page. `id` must be unique in that page. */
export async function draw(id: string, mermaidText: string): Promise<string> {
  const { svg } = await mermaid.render(id, mermaidText)
  // The background is white, so that the lines show on a dark page too.
  return `${svg.replace('style="', 'style="background:white;').replaceAll('><g', '>\n<g')}\n`
}
