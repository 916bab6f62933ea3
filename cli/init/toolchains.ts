// The usual checks of a language's tools. A linter counts only where the project has set it up.
import { suggested, type FoundCheck, type TopFolder } from './top-folder.ts'

function cargo(top: TopFolder): FoundCheck[] {
  if (!top.find('Cargo.toml')) return []
  const all = top.find('Cargo.toml', /^\[workspace\b/m) ? ' --workspace' : ''
  const clippy = top.find('{,.}clippy.toml') ?? top.find('Cargo.toml', /^\[(workspace\.)?lints\.clippy/m)
  return [
    ...suggested(top.find('{,.}rustfmt.toml'), 'format', 'cargo fmt --all --check'),
    ...suggested(clippy, 'lint', `cargo clippy${all} -- -D warnings`),
    ...suggested('Cargo.toml', 'test', `cargo test${all}`),
  ]
}

function go(top: TopFolder): FoundCheck[] {
  if (!top.find('go.mod')) return []
  const golangci = top.find('.golangci.*')
  return [
    ...suggested(golangci ?? 'go.mod', 'lint', golangci ? 'golangci-lint run' : 'go vet ./...'),
    ...suggested('go.mod', 'test', 'go test ./...'),
  ]
}

function java(top: TopFolder): FoundCheck[] {
  const program = (wrapper: string, plain: string) => (top.find(wrapper) ? top.commandFor(wrapper) : plain)
  return [
    ...suggested(top.find('pom.xml'), 'test', `${program('mvnw', 'mvn')} -B test`),
    ...suggested(top.find('{build,settings}.gradle{,.kts}'), 'test', `${program('gradlew', 'gradle')} check`),
  ]
}

function python(top: TopFolder): FoundCheck[] {
  const table = (tool: string) => top.find('pyproject.toml', new RegExp(`^\\[+tool\\.${tool}\\b`, 'm'))
  const manager = ['uv', 'poetry'].find((name) => top.find(`${name}.lock`)) ?? ['uv', 'poetry'].find(table)
  const run = manager ? `${manager} run` : 'python3 -m'

  const ruff = top.find('{,.}ruff.toml') ?? table('ruff')
  const fixes = ruff && top.find(ruff, /^fix *= *true/m)
  const mypy = top.find('{,.}mypy.ini') ?? table('mypy') ?? top.find('setup.cfg', /^\[mypy\]/m)
  const namesFiles = mypy && top.find(mypy, /^(\[(tool\.)?mypy\]\n(?:(?!\[).*\n)*?)(files|packages) *=/m)
  const pytest =
    top.find(['{,.}pytest.ini', '{,test/,tests/}conftest.py']) ??
    top.find(['pyproject.toml', 'setup.{cfg,py}', 'tox.ini', '*requirements*.txt'], /\bpytest\b/)
  // unittest would pass over a test that is a plain function.
  const testFiles = '{,test/,tests/}test*.py'
  const plain = pytest ?? top.find(testFiles, /^(async )?def test/m)
  const classes = top.find(testFiles, /^(import|from) unittest\b/m)
  const folder = classes?.includes('/') ? ` -s ${classes.split('/')[0]}` : ''
  return [
    ...suggested(ruff, 'lint', `${run} ruff check${fixes ? ' --no-fix' : ''} .`),
    ...suggested(mypy, 'types', `${run} mypy${namesFiles ? '' : ' .'}`),
    ...(plain
      ? suggested(plain, 'test', `${run} pytest`)
      : suggested(classes, 'test', `${run}${manager ? ' python -m' : ''} unittest discover${folder}`)),
  ]
}

export const toolchainChecks = (top: TopFolder): FoundCheck[] =>
  [cargo, go, java, python].flatMap((checksOf) => checksOf(top))
