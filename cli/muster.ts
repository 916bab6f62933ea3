#!/usr/bin/env node
// Nothing is imported before the check: on an older Node, SQLite's module crashes the process.
const [major = 0, minor = 0] = process.versions.node.split('.').map(Number)
if (major >= 24 || (major === 22 && minor >= 19)) {
  process.getBuiltinModule('node:module').enableCompileCache()
  void import('./program.ts').then(({ main }) => main())
} else {
  console.error(
    `[node_too_old] This is Node ${process.versions.node}. Install Node 24, or 22.19 or later, and run it again.`,
  )
  process.exitCode = 1
}
