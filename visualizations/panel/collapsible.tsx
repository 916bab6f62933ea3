import type { ReactNode } from 'react'
import { Icon } from './parts.tsx'

interface Props {
  title: string
  about: string
  open: boolean
  onToggle: () => void
  aside: ReactNode
  children: ReactNode
}

/** One entry of an editor's list. Its form is rendered only while it is open. */
export const Collapsible = ({ title, about, open, onToggle, aside, children }: Props) => (
  <div className="collapsible" role="group" aria-label={title}>
    <div className="line">
      <button type="button" className="line grow" aria-expanded={open} onClick={onToggle}>
        <Icon name="chevron" />
        <strong className="figure">{title}</strong>
        <span className="quiet clip">{about}</span>
      </button>
      {aside}
    </div>
    {open && children}
  </div>
)
