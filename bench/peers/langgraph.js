// The coordinator's workload on LangGraph.js: langgraph.js DIRECTORY MODE SIZE
// Each task is a thread of its own, eight at a time. That is its faster form: a mission-wide graph is slower.
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { Annotation, END, START, StateGraph } from '@langchain/langgraph'
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite'

const [directory, mode, count] = process.argv.slice(2)
const size = Number(count)
const file = join(directory, 'langgraph.sqlite')

const [start, cpu] = [performance.now(), process.cpuUsage()]
let firstMs
let accepted = 0
// Half of all the writing, checking and reviewing, with a second round for every fifth task.
let untilCrash = (size * 3 * 1.2) / 2

const stages = {
  work: ({ task, round = 0 }) => ({ round: round + 1, commit: String(task).padStart(40, '0') }),
  check: () => ({ green: true }),
  review: ({ task, round }) => ({ verdict: task % 5 === 4 && round === 1 ? 'reject' : 'accept' }),
  merge: () => ({ merged: true }),
}
const fields = ['task', 'round', 'commit', 'green', 'verdict', 'merged']
const builder = new StateGraph(
  Annotation.Root(Object.fromEntries(fields.map((field) => [field, Annotation()]))),
)
for (const [name, stage] of Object.entries(stages))
  builder.addNode(name, async (state) => {
    firstMs ??= performance.now() - start
    if (mode === 'crash' && name !== 'merge' && untilCrash-- <= 0) process.kill(process.pid, 'SIGKILL')
    return stage(state)
  })
builder.addEdge(START, 'work').addEdge('work', 'check').addEdge('check', 'review').addEdge('merge', END)
builder.addConditionalEdges('review', ({ verdict }) => (verdict === 'accept' ? 'merge' : 'work'), [
  'merge',
  'work',
])

const checkpointer = SqliteSaver.fromConnString(file)
checkpointer.db.pragma('synchronous = FULL')
const graph = builder.compile({ checkpointer })

const tasks = Array(size).keys()
async function member() {
  for (const task of tasks) {
    const thread = { configurable: { thread_id: String(task) }, durability: 'sync' }
    const stored = mode === 'resume' ? await graph.getState(thread) : {}
    const { merged } = stored.values?.merged
      ? stored.values
      : await graph.invoke(stored.createdAt ? null : { task }, thread)
    accepted += Number(merged)
  }
}
await Promise.all(Array.from({ length: 8 }, member))
const ms = performance.now() - start
const { user, system } = process.cpuUsage(cpu)

if (accepted !== size || checkpointer.db.pragma('synchronous', { simple: true }) !== 2)
  throw new Error(`It accepted ${accepted} tasks, or did not sync them.`)
checkpointer.db.close()
console.log(JSON.stringify({ ms, firstMs, cpuMs: (user + system) / 1000, bytes: statSync(file).size }))
