import { usePanel } from '../hooks.ts'
import { Tag } from '../parts.tsx'
import { textIn, type Fields } from '../values.ts'
import { valueAt, withValue, type Path } from './staging.ts'

/** The config as a document, and the user's staged overrides of it. */
export interface Stage {
  base: object
  override: Fields
  onChange: (override: Fields) => void
}

function Override({ label, onReset }: { label: string; onReset: () => void }) {
  const { t } = usePanel()
  return (
    <span className="line figure">
      <Tag tone="busy">{t('settings.overridden')}</Tag>
      <button type="button" className="link" aria-label={t('settings.resetOne', { label })} onClick={onReset}>
        {t('settings.reset')}
      </button>
    </span>
  )
}

/** For a control that always shows the value in force. */
export function setting({ base, override, onChange }: Stage, path: Path, label: string) {
  const own = valueAt(override, path)
  const set = (value: unknown) => onChange(withValue(override, path, value))
  const mark = own !== undefined && <Override label={label} onReset={() => set(undefined)} />
  return { label, mark, value: own ?? valueAt(base, path), onChange: set }
}

/** For a control that is typed in: it is empty, over the base's value, until it overrides that. */
export const typedSetting = (stage: Stage, path: Path, label: string, unset = '') => ({
  ...setting(stage, path, label),
  value: valueAt(stage.override, path),
  placeholder: textIn(valueAt(stage.base, path)) || unset,
})
