// One project for each toolchain whose builds are warm. A core gives 40, each part adds `+ 2` to that, and each
// part's test wants 42.
import { join } from 'node:path'
import { root } from './dev/checkout.ts'

type Files = Record<string, string>

export interface CompiledProject {
  programs: string[]
  files(parts: readonly string[]): Files
  sourceOf(part: string): string
  /** The file that holds the 40. */
  base: string
  /** Builds and tests all of it, and names what it compiles. */
  check: string
  /** Matches once for each unit compiled, or has their number as its group. */
  compiled: RegExp
}

const forEach = (parts: readonly string[], files: (part: string) => Files): Files =>
  Object.fromEntries(parts.flatMap((part) => Object.entries(files(part))))

const crate = (name: string) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`

const cargo: CompiledProject = {
  programs: ['cargo'],
  files: (parts) => ({
    '.gitignore': 'target\nCargo.lock\n',
    'Cargo.toml': `[workspace]\nresolver = "2"\nmembers = ${JSON.stringify(['base', ...parts])}\n`,
    'base/Cargo.toml': crate('base'),
    'base/src/lib.rs': 'pub const BASE: i32 = 40;\n',
    ...forEach(parts, (part) => ({
      [`${part}/Cargo.toml`]: `${crate(part)}[lib]\ndoctest = false\n[dependencies]\nbase = { path = "../base" }\n`,
      [`${part}/src/lib.rs`]: `pub fn sum() -> i32 { base::BASE + 2 }
#[test]
fn adds() { assert!(sum() == 42, "The sum is {}", sum()); }\n`,
    })),
  }),
  sourceOf: (part) => `${part}/src/lib.rs`,
  base: 'base/src/lib.rs',
  check: 'cargo test',
  compiled: /^ +Compiling /gm,
}

const go: CompiledProject = {
  programs: ['go'],
  files: (parts) => ({
    'go.mod': 'module muster.test/sums\n\ngo 1.21\n',
    'base/base.go': 'package base\n\nconst Base = 40\n',
    ...forEach(parts, (part) => ({
      [`${part}/sum.go`]: `package ${part}\n\nimport "muster.test/sums/base"\n\nfunc Sum() int { return base.Base + 2 }\n`,
      [`${part}/sum_test.go`]: `package ${part}\n\nimport "testing"\n
func TestSum(t *testing.T) {\n\tif Sum() != 42 {\n\t\tt.Fatal("The sum is", Sum())\n\t}\n}\n`,
    })),
  }),
  sourceOf: (part) => `${part}/sum.go`,
  base: 'base/base.go',
  check:
    'go test -x ./... 2>&1 | grep -E "/compile |^(ok|FAIL)|The sum|\\.go:" | cut -c-250; exit $PIPESTATUS',
  compiled: /\/compile -o /g,
}

const coordinates = (name: string) =>
  `<groupId>test.muster</groupId><artifactId>${name}</artifactId><version>1.0.0</version>`
const pom = (rest: string) => `<project><modelVersion>4.0.0</modelVersion>${rest}</project>\n`
const child = (name: string, rest = '') =>
  pom(`<parent>${coordinates('sums')}</parent><artifactId>${name}</artifactId>${rest}`)
const plugins = Object.entries({ resources: '3.3.1', compiler: '3.13.0', surefire: '2.12.4' }).map(
  ([name, version]) =>
    `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`,
)

const maven: CompiledProject = {
  programs: ['mvn', 'javac'],
  files: (parts) => ({
    '.gitignore': 'target\n',
    'pom.xml': pom(`${coordinates('sums')}<packaging>pom</packaging>
<properties><maven.compiler.release>11</maven.compiler.release><forkMode>never</forkMode></properties>
<modules>${['base', ...parts].map((name) => `<module>${name}</module>`).join('')}</modules>
<build><plugins>${plugins.join('')}</plugins></build>`),
    'base/pom.xml': child('base'),
    'base/src/main/java/Base.java': 'class Base { static final int VALUE = 40; }\n',
    ...forEach(parts, (part) => ({
      [`${part}/pom.xml`]: child(
        part,
        `<dependencies><dependency>${coordinates('base')}</dependency></dependencies>`,
      ),
      [`${part}/src/main/java/Sum.java`]: 'class Sum { static int get() { return Base.VALUE + 2; } }\n',
      // Surefire runs such a class without a test library.
      [`${part}/src/test/java/SumTest.java`]: `public class SumTest {
  public void testSum() { if (Sum.get() != 42) throw new Error("The sum is " + Sum.get()); }\n}\n`,
    })),
  }),
  sourceOf: (part) => `${part}/src/main/java/Sum.java`,
  base: 'base/src/main/java/Base.java',
  check: 'mvn -B test',
  compiled: /Compiling (\d+) source file/g,
}

const cmake: CompiledProject = {
  programs: ['cmake', 'make', 'c++'],
  files: (parts) => ({
    '.gitignore': 'build\n',
    'CMakeLists.txt': `cmake_minimum_required(VERSION 3.16)
project(sums CXX)
enable_testing()
include_directories(base)
add_library(base base/base.cc)
foreach(part ${parts.join(' ')})
  file(GLOB sources \${part}/*.cc)
  add_executable(\${part} \${sources})
  target_link_libraries(\${part} base)
  add_test(\${part} \${part})
endforeach()\n`,
    'base/base.h': '#define BASE 40\nint base();\n',
    'base/base.cc': '#include "base.h"\nint base() { return BASE; }\n',
    ...forEach(parts, (part) => ({
      [`${part}/sum.cc`]: '#include <string>\n#include "base.h"\nint sum() { return base() + 2; }\n',
      [`${part}/test.cc`]: `#include <iostream>\nint sum();
int main() { std::cout << "The sum is " << sum(); return sum() != 42; }\n`,
    })),
  }),
  sourceOf: (part) => `${part}/sum.cc`,
  base: 'base/base.h',
  check: 'cmake -B build && cmake --build build && cd build && ctest --output-on-failure',
  compiled: /Building CXX object/g,
}

const tsconfig = (references: readonly string[], rest: object) =>
  JSON.stringify({ references: references.map((path) => ({ path })), ...rest })
const tsProject = (...references: string[]) =>
  tsconfig(references, {
    compilerOptions: {
      composite: true,
      rootDir: 'src',
      outDir: 'dist',
      module: 'nodenext',
      lib: ['es5'],
      types: [],
    },
    include: ['src'],
  })

const tsc: CompiledProject = {
  programs: [],
  files: (parts) => ({
    '.gitignore': 'dist\n*.tsbuildinfo\n',
    'tsconfig.json': tsconfig(['base', ...parts], { files: [] }),
    'test.js': `for (const part of ${JSON.stringify(parts)}) {
  const { sum } = require('./' + part + '/dist/sum.js')
  if (sum !== 42) throw new Error('The sum is ' + sum)\n}\n`,
    'base/tsconfig.json': tsProject(),
    'base/src/base.ts': 'export const base: number = 40\n',
    ...forEach(parts, (part) => ({
      [`${part}/tsconfig.json`]: tsProject('../base'),
      [`${part}/src/sum.ts`]: "import { base } from '../../base/dist/base.js'\nexport const sum = base + 2\n",
    })),
  }),
  sourceOf: (part) => `${part}/src/sum.ts`,
  base: 'base/src/base.ts',
  check: `${join(root, 'node_modules/.bin/tsc')} -b --listEmittedFiles && node test.js`,
  compiled: /^TSFILE: .*\.js$/gm,
}

export const compiledProjects = { Cargo: cargo, Go: go, Maven: maven, CMake: cmake, 'tsc -b': tsc }

export const unitsIn = (output: string, { compiled }: Pick<CompiledProject, 'compiled'>): number =>
  [...output.matchAll(compiled)].reduce((sum, [, count = 1]) => sum + Number(count), 0)
