// This file imports nothing, so that the page can use it without the code that draws.

/** A statechart's SVG with one state outlined and marked `aria-current`. Each state is a `<g data-id="NAME">`. */
export const highlightState = (svg: string, state: string): string =>
  svg.replace(/<g [^>]*data-id="(\w+)"[^>]*><rect/g, (whole, name: string) =>
    name === state
      ? `${whole.replace('<g ', '<g aria-current="true" ')} style="stroke:#d97706;stroke-width:6px"`
      : whole,
  )
