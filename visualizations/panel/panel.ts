// The state that all of Muster's components in one page share.
import type { Answer, InputOf, QueryName, ValueOf } from './backend/protocol.ts'
import type { Page, PageLocation } from '../../actors/ports/page.ts'
import { translate, type Word } from './words.ts'

export type Section = 'tasks' | 'changes' | 'runs'

/** Unsaved edits of a revision. `text` takes the place of `plan` while it is edited as JSON. */
export interface Draft {
  revision: number
  plan: unknown
  text?: string
}

export interface LineComment {
  path: string
  line: number
  /** The line as the diff has it, with its sign. */
  code: string
  text: string
}

/** What the user has written about a result, and not yet sent. */
export interface Review {
  text: string
  comments: LineComment[]
}

export interface Ui extends PageLocation {
  online: boolean
  /** `wide` replaces the Mission tab where the page has no tabs. It is unset until the user has chosen. */
  dock?: 'closed' | 'open' | 'wide'
  /** When this is unset, the conversation's latest mission is shown. */
  mission?: string
  task?: string
  section: Section
  /** Unsaved plans by mission. They are kept here so that they outlive the editor. */
  drafts: Record<string, Draft | undefined>
  reviews: Record<string, Review | undefined>
}

/** The state under this key survives a reload of the browser tab. */
const keptKey = 'dsh-muster'

function keep({ dock, drafts, reviews }: Ui): void {
  try {
    sessionStorage.setItem(keptKey, JSON.stringify({ dock, drafts, reviews }))
  } catch {
    sessionStorage.removeItem(keptKey) // A plan can outgrow the quota, and an older copy would mislead.
  }
}

export class Panel {
  readonly page: Page
  ui: Ui = {
    language: 'en',
    loading: true,
    online: true,
    section: 'tasks',
    drafts: {},
    reviews: {},
    ...(JSON.parse(sessionStorage.getItem(keptKey) ?? '{}') as Partial<Ui>),
  }
  readonly #asked = new Map<string, Promise<unknown>>()
  readonly #uiListeners = new Set<() => void>()
  readonly #changeListeners = new Set<() => void>()

  constructor(page: Page) {
    this.page = page
    page.follow((location) => {
      const { owner, dock } = this.ui
      if (location.owner === owner) this.set(location)
      else
        this.set({ ...location, mission: undefined, task: undefined, dock: dock === 'wide' ? 'open' : dock })
    })
    page.listen((event) => {
      this.set({ online: event !== 'offline' })
      if (event !== 'offline') for (const listener of this.#changeListeners) listener()
    })
  }

  readonly set = (changes: Partial<Ui>): void => {
    if (Object.entries(changes).every(([key, value]) => this.ui[key as keyof Ui] === value)) return
    this.ui = { ...this.ui, ...changes }
    for (const listener of this.#uiListeners) listener()
    if (changes.dock ?? changes.drafts ?? changes.reviews) keep(this.ui)
  }

  readonly onUi = (listener: () => void) => listen(this.#uiListeners, listener)
  readonly onChange = (listener: () => void) => listen(this.#changeListeners, listener)

  readonly t = (word: Word, values?: Record<string, string | number>): string =>
    translate(this.ui.language, word, values)

  /** Never rejects. */
  readonly ask = async <Name extends QueryName>(question: Name, input: InputOf<Name>) => {
    const unreachable = { code: 'unreachable', what: this.t('unreachable'), next: this.t('unreachable.next') }
    const answer = await this.page.call(question, input).catch(() => ({ faults: [unreachable] }))
    return answer as Answer<ValueOf<Name>>
  }

  /** Like `ask`, but views that want the same answer at the same moment share it, and so render together. */
  readonly query: Panel['ask'] = (question, input) => {
    const key = question + JSON.stringify(input)
    if (!this.#asked.has(key)) {
      this.#asked.set(key, this.ask(question, input))
      queueMicrotask(() => this.#asked.delete(key))
    }
    return this.#asked.get(key) as Promise<never>
  }

  /** Shows a part of the Mission tab. */
  readonly show = (part: Pick<Ui, 'section' | 'task'>): void => {
    this.set(this.page.openTab(this.t('mission')) ? part : { ...part, dock: 'wide' })
  }
}

function listen(listeners: Set<() => void>, listener: () => void): () => void {
  listeners.add(listener)
  return () => void listeners.delete(listener)
}
