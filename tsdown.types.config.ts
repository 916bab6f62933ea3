import { defineConfig } from 'tsdown'

// Apart from the build, because it takes several times as long and only a package needs it.
export default defineConfig({
  entry: 'app/index.ts',
  outDir: 'types',
  fixedExtension: false,
  checks: { bundlerTimings: false },
  dts: { dtsOnly: true },
})
