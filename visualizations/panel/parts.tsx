import { useVirtualizer } from '@tanstack/react-virtual'
import { useRef, useState, type ButtonHTMLAttributes, type PropsWithChildren, type ReactNode } from 'react'
import type { Fault } from '../../support/refusal.ts'
import { usePanel } from './hooks.ts'
import type { StateWord } from './words.ts'

type ButtonProps = ButtonHTMLAttributes<HTMLButtonElement> & { look?: 'primary' | 'outline' | 'plain' }

export const Button = ({ look = 'outline', ...rest }: ButtonProps) => (
  <button type="button" className={`button ${look}`} {...rest} />
)

/** A button for an action that cannot be undone. The first press only asks for confirmation. */
export function ConfirmedButton({ question, onClick, ...rest }: ButtonProps & { question: string }) {
  const [asking, setAsking] = useState(false)
  return (
    <Button
      {...rest}
      data-tone={asking ? 'bad' : undefined}
      onBlur={() => setAsking(false)}
      onClick={(event) => {
        if (event.detail > 1) return // A double click is one press.
        setAsking(!asking)
        if (asking) onClick?.(event)
      }}
    >
      {asking ? question : rest.children}
    </Button>
  )
}

const icons = {
  close: 'M4 4l8 8M12 4l-8 8',
  chevron: 'M4 6l4 4 4-4',
  team: 'M4.5 5h7a2 2 0 0 1 2 2v4.5a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2zM8 5V2.5M6 8.5v1.5M10 8.5v1.5',
}

export const Icon = ({ name }: { name: keyof typeof icons }) => (
  <svg className="icon" viewBox="0 0 16 16" aria-hidden>
    <path d={icons[name]} />
  </svg>
)

export const RemoveButton = ({ label, onClick }: { label: string; onClick: () => void }) => (
  <Button look="plain" aria-label={usePanel().t('remove', { label })} onClick={onClick}>
    <Icon name="close" />
  </Button>
)

export type Tone = 'busy' | 'good' | 'warn' | 'bad' | 'idle'

const tones: Partial<Record<StateWord, Tone>> = {
  running: 'busy',
  working: 'busy',
  checking: 'busy',
  reviewing: 'busy',
  merging: 'busy',
  completed: 'good',
  accepted: 'good',
  green: 'good',
  blocked: 'warn',
  paused: 'warn',
  fault: 'warn',
  failed: 'bad',
  red: 'bad',
}

export const toneOf = (state: StateWord): Tone => tones[state] ?? 'idle'

export const Tag = ({ tone = 'idle', children }: { tone?: Tone; children: ReactNode }) => (
  <span className="tag" data-tone={tone}>
    {children}
  </span>
)

export const StateTag = ({ state }: { state: StateWord }) => (
  <Tag tone={toneOf(state)}>{usePanel().t(`state.${state}`)}</Tag>
)

export function Faults({ faults }: { faults: readonly Fault[] | undefined }) {
  if (!faults?.length) return null
  return (
    <div role="alert" className="faults" data-tone="bad">
      {faults.map(({ code, what, next }, index) => (
        <p key={index}>
          {what} {next} <code>{code}</code>
        </p>
      ))}
    </div>
  )
}

export const Block = ({
  title,
  aside,
  children,
}: PropsWithChildren<{ title: string; aside?: ReactNode }>) => (
  <section className="block" aria-label={title}>
    <header className="spread">
      <h3>{title}</h3>
      <span className="quiet">{aside}</span>
    </header>
    {children}
  </section>
)

interface RowsProps<Item> {
  label: string
  items: readonly Item[]
  /** The height of each row, in pixels. */
  height: number
  className: string
  children: (item: Item) => ReactNode
}

/** A scrolling list that renders only the rows in sight. */
export function Rows<Item>({ label, items, height, className, children }: RowsProps<Item>) {
  const frame = useRef<HTMLDivElement>(null)
  const rows = useVirtualizer({
    count: items.length,
    getScrollElement: () => frame.current,
    estimateSize: () => height,
    overscan: 8,
  })
  return (
    <div ref={frame} className={`rows ${className}`} role="group" aria-label={label} tabIndex={0}>
      <ul style={{ height: rows.getTotalSize() }}>
        {rows.getVirtualItems().map(({ index, start }) => (
          <li
            key={index}
            style={{ top: start, height }}
            aria-posinset={index + 1}
            aria-setsize={items.length}
          >
            {children(items[index]!)}
          </li>
        ))}
      </ul>
    </div>
  )
}
