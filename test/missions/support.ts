// What the mission tests share beyond a project.
import { bash } from '../../tools/scripted-model.ts'
import { steps, submit } from '../support/project.ts'

/** A script from handlers keyed by role and task ("work a"), or by role alone. */
export const by = (handlers) => (request) =>
  (handlers[`${request.role} ${request.task}`] ?? handlers[request.role])?.(request)

/** A handler that gives these replies in every round. */
export const does =
  (...replies) =>
  (request) =>
    steps(request, ...replies)

/** An author that runs one command and submits. */
export const writes = (command) => does([bash(command), submit()])

/** One handler for each round of a conversation. The last serves all later ones. */
export const rounds =
  (...handlers) =>
  (request) =>
    (handlers[request.round - 1] ?? handlers.at(-1))(request)

/** Holds a reply until another part of the script has got somewhere. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers()
  return { open: () => void resolve(undefined), opened: promise }
}

export const byId = ({ tasks }) => Object.fromEntries(tasks.map((task) => [task.id, task]))

/** The notices that ask for a decision, as "code" or "task code". */
export const decisionsDue = ({ notices }) =>
  notices
    .filter(({ actions }) => actions.length > 0)
    .map(({ task, code }) => (task ? `${task} ${code}` : code))
    .sort()

/** Every tool result that the conversations of these requests have had, in order. */
export const resultsOf = (requests) =>
  [...new Map(requests.map((request) => [request.session, request])).values()].flatMap(({ messages }) =>
    messages.filter(({ role }) => role === 'tool').map(({ content }) => content),
  )

/** The codes of the refusals in some text. */
export const codesIn = (text) =>
  [...String(text).matchAll(/\[([a-z]+(?:_[a-z]+)*)\] /g)].map(([, code]) => code)

export const reportOf = async (project) => (await project.muster('report', '--json')).json
