// A package registry on loopback, and the formats of its packages. Each package holds one number.
import { execFileSync } from 'node:child_process'
import { hash } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { extname, join } from 'node:path'
import { onTestFinished } from 'vitest'
import { writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { cargoToml, goMod, pom } from './support.ts'

/** Serves the files in `offered`, by path. `asked` lists the path of every request. */
export async function startRegistry() {
  const registry = { url: '', offered: {}, asked: [] }
  const server = createServer(({ url }, response) => {
    registry.asked.push(url)
    const body = registry.offered[url]
    if (body === undefined) return response.writeHead(404).end()
    // pip and uv keep only what they are told to keep.
    const headers = {
      'cache-control': 'max-age=31536000',
      'content-length': Buffer.byteLength(body),
      'content-type': url.endsWith('/')
        ? 'text/html'
        : extname(url)
          ? 'application/octet-stream'
          : 'application/json',
    }
    return response.writeHead(200, headers).end(body)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  registry.url = `http://127.0.0.1:${server.address().port}`
  return registry
}

/** The file `archive` that a command makes of `files`, whose names are its arguments. */
function packed(files, line: string): Buffer {
  const cwd = scratch()
  writeFiles(cwd, files)
  execFileSync('sh', ['-c', line, 'sh', ...Object.keys(files)], { cwd })
  return readFileSync(join(cwd, 'archive'))
}

const tar = (files) => packed(files, 'tar -czf archive "$@"')
const zip = (files) =>
  packed(
    files,
    `python3 -c 'import sys, zipfile\nwith zipfile.ZipFile("archive", "w") as z: [*map(z.write, sys.argv[1:])]' "$@"`,
  )

export function npmPackage(name: string, value: number, url: string) {
  const manifest = { name, version: '1.0.0' }
  const path = `/${name}/-/${name}-1.0.0.tgz`
  const archive = tar({
    'package/package.json': JSON.stringify(manifest),
    'package/index.js': `module.exports = ${value}\n`,
  })
  const dist = { tarball: url + path, integrity: `sha512-${hash('sha512', archive, 'base64')}` }
  const versions = { '1.0.0': { ...manifest, dist } }
  return {
    [path]: archive,
    [`/${name}`]: JSON.stringify({ name, 'dist-tags': { latest: '1.0.0' }, versions }),
  }
}

export const wheelPath = (name: string) => `/files/${name}-1.0.0-py3-none-any.whl`

export function wheel(name: string, value: number) {
  const info = `${name}-1.0.0.dist-info`
  const files = {
    [`${name}.py`]: `VALUE = ${value}\n`,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0.0\n`,
    [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  }
  const record = [...Object.keys(files), `${info}/RECORD`].map((path) => `${path},,\n`).join('')
  const archive = zip({ ...files, [`${info}/RECORD`]: record })
  const path = wheelPath(name)
  const link = `<a href="${path}#sha256=${hash('sha256', archive)}">${path.split('/').at(-1)}</a>`
  return { [path]: archive, [`/simple/${name}/`]: `<!DOCTYPE html>${link}` }
}

export function crate(name: string, value: number, url: string) {
  const archive = tar({
    [`${name}-1.0.0/Cargo.toml`]: cargoToml(name),
    [`${name}-1.0.0/src/lib.rs`]: `pub const VALUE: i32 = ${value};\n`,
  })
  const entry = { name, vers: '1.0.0', deps: [], features: {}, cksum: hash('sha256', archive) }
  return {
    '/config.json': JSON.stringify({ dl: `${url}/crates` }),
    [`/${name.slice(0, 2)}/${name.slice(2, 4)}/${name}`]: JSON.stringify(entry),
    [`/crates/${name}/1.0.0/download`]: archive,
  }
}

export function goModule(name: string, value: number) {
  const top = `/muster.test/${name}/@v`
  return {
    [`${top}/list`]: 'v1.0.0\n',
    [`${top}/v1.0.0.info`]: JSON.stringify({ Version: 'v1.0.0' }),
    [`${top}/v1.0.0.mod`]: goMod(name),
    [`${top}/v1.0.0.zip`]: zip({
      [`muster.test/${name}@v1.0.0/go.mod`]: goMod(name),
      [`muster.test/${name}@v1.0.0/value.go`]: `package ${name}\n\nconst Value = ${value}\n`,
    }),
  }
}

export function jar(name: string, value: number) {
  const source = `package ${name}; public class Value { public static int get() { return ${value}; } }`
  const archive = packed({ 'Value.java': source }, `javac -d . "$@" && jar cf archive ${name}`)
  return Object.fromEntries(
    Object.entries({ jar: archive, pom: pom(name) }).flatMap(([type, body]) => {
      const path = `/test/muster/${name}/1.0.0/${name}-1.0.0.${type}`
      return [
        [path, body],
        [`${path}.sha1`, hash('sha1', body)],
      ]
    }),
  )
}
