// A Python environment outside the project cannot be copied, and pip cannot write to it. So the first
// `pip install` lays a small one of the workspace's own over it.
import { delimiter, join } from 'node:path'
import { isOrIsIn } from '../../../../support/paths.ts'
import type { Script } from '../single-command.ts'
import { pipInstall, pythonManifest, type Setting } from './tools.ts'

const layer = `
import pathlib, sys, venv
top = pathlib.Path(sys.argv[1])
venv.create(top, symlinks=True)
own = next(top.glob("lib/*/site-packages"))
outer = [f"import site; site.addsitedir({path!r})\\n" for path in sys.path if path.endswith("-packages")]
(own / "outer.pth").write_text("".join(outer))
(top / "packages").symlink_to(own)
for name in ("pip", "pip3"):
    (top / "bin" / name).write_text(f"""#!/bin/sh\\nexec {top}/bin/python -m pip "$@"\\n""")
    (top / "bin" / name).chmod(0o755)`

export function withPythonLayer(script: Script, { directory, temporary, manifests }: Setting): Script {
  const { line, env } = script
  const isPython = manifests.some((path) => pythonManifest.test(path))
  if (!temporary || !isPython || isOrIsIn(env.VIRTUAL_ENV ?? '', directory)) return script
  const top = join(temporary, 'python')
  const making = `[ -d ${top} ] || { python3 -c '${layer}' ${top}; hash -r; }`
  return {
    ...script,
    line: pipInstall.test(line) ? `${making}\n${line}` : line,
    env: {
      ...env,
      PATH: [join(top, 'bin'), env.PATH ?? process.env.PATH].join(delimiter),
      // Launchers such as `pytest` start the outer interpreter.
      PYTHONPATH: [env.PYTHONPATH, join(top, 'packages')].filter(Boolean).join(delimiter),
    },
  }
}
