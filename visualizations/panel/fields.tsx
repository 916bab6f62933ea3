import { useId, type PropsWithChildren, type ReactNode } from 'react'
import { usePanel } from './hooks.ts'
import { Button, RemoveButton } from './parts.tsx'
import { listIn, textIn } from './values.ts'

interface FieldProps<Value> {
  label: string
  value: unknown
  onChange: (value: Value) => void
  /** Shown beside the label. */
  mark?: ReactNode
  placeholder?: string
}

type Labelled = Pick<FieldProps<never>, 'label' | 'mark'>

function Field({ label, mark, children }: Labelled & { children: (id: string) => ReactNode }) {
  const id = useId()
  return (
    <div className="field">
      <div className="spread">
        <label htmlFor={id}>{label}</label>
        {mark}
      </div>
      {children(id)}
    </div>
  )
}

/** An empty field has no value. */
export function TextField({
  label,
  mark,
  value,
  onChange,
  long,
  ...rest
}: FieldProps<string | undefined> & { long?: boolean; autoFocus?: boolean }) {
  const Control = long ? 'textarea' : 'input'
  return (
    <Field label={label} mark={mark}>
      {(id) => (
        <Control
          id={id}
          value={textIn(value)}
          onChange={({ target }) => onChange(target.value || undefined)}
          {...rest}
        />
      )}
    </Field>
  )
}

export const NumberField = ({ label, mark, value, onChange, ...rest }: FieldProps<number | undefined>) => (
  <Field label={label} mark={mark}>
    {(id) => (
      <input
        id={id}
        type="number"
        step="any"
        value={typeof value === 'number' ? value : ''}
        onChange={({ target }) => onChange(target.value === '' ? undefined : target.valueAsNumber)}
        {...rest}
      />
    )}
  </Field>
)

export const Toggle = ({ label, mark, value, onChange }: FieldProps<boolean>) => (
  <div className="spread">
    <label className="toggle">
      <input type="checkbox" checked={value === true} onChange={({ target }) => onChange(target.checked)} />
      {label}
    </label>
    {mark}
  </div>
)

export const optionsOf = (names: string[]) => Object.fromEntries(names.map((name) => [name, name]))

export function Choice({
  label,
  mark,
  value,
  onChange,
  options,
  placeholder,
}: FieldProps<string | undefined> & { options: Record<string, string> }) {
  const chosen = textIn(value)
  const all = { ...(placeholder && { '': placeholder }), ...(chosen && { [chosen]: chosen }), ...options }
  return (
    <Field label={label} mark={mark}>
      {(id) => (
        <select id={id} value={chosen} onChange={({ target }) => onChange(target.value || undefined)}>
          {Object.entries(all).map(([key, name]) => (
            <option key={key} value={key}>
              {name}
            </option>
          ))}
        </select>
      )}
    </Field>
  )
}

/** Each item has a control of its own, because a command may have several lines. */
export function ListField(
  props: FieldProps<unknown[]> & { code?: boolean; onRemove?: (index: number) => void },
) {
  const { label, value, onChange, code } = props
  const items = listIn(value)
  const { onRemove = (index: number) => onChange(items.toSpliced(index, 1)) } = props
  return (
    <Group label={label} onAdd={() => onChange([...items, ''])}>
      {items.map((item, index) => (
        <div className="line" key={index}>
          <textarea
            className={code ? 'code' : undefined}
            rows={1}
            aria-label={`${label} ${index + 1}`}
            value={textIn(item)}
            onChange={({ target }) => onChange(items.with(index, target.value))}
          />
          <RemoveButton label={`${label} ${index + 1}`} onClick={() => onRemove(index)} />
        </div>
      ))}
    </Group>
  )
}

export function Group({
  label,
  mark,
  onAdd,
  children,
}: PropsWithChildren<Labelled & { onAdd?: () => void }>) {
  const { t } = usePanel()
  return (
    <div className="field" role="group" aria-label={label}>
      <div className="spread">
        <span className="label">{label}</span>
        <span className="line">
          {mark}
          {onAdd && (
            <button type="button" className="link" aria-label={t('addTo', { label })} onClick={onAdd}>
              + {t('add')}
            </button>
          )}
        </span>
      </div>
      {children}
    </div>
  )
}

/** For the `ref` of a form that takes the place of the button which opened it. */
export const focusFirstField = (form: HTMLElement | null): void =>
  form?.querySelector<HTMLElement>('input, textarea')?.focus()

export const FormButtons = ({
  label,
  disabled,
  onCancel,
}: {
  label: string
  disabled: boolean
  onCancel: () => void
}) => (
  <div className="buttons">
    <Button look="primary" type="submit" disabled={disabled}>
      {label}
    </Button>
    <Button onClick={onCancel}>{usePanel().t('back')}</Button>
  </div>
)

export const budgetUnits = ['tokens', 'steps', 'minutes', 'usd'] as const
