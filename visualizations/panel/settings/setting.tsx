import { usePanel } from '../hooks.ts'
import { Tag } from '../parts.tsx'
import { textIn, type Fields } from '../values.ts'
import { valueAt, withValue, type KeyPath } from './staging.ts'

/** The config as a document, and the user's staged overrides of it. */
export interface StagedSettings {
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
export function setting({ base, override, onChange }: StagedSettings, path: KeyPath, label: string) {
  const own = valueAt(override, path)
  const set = (value: unknown) => onChange(withValue(override, path, value))
  const mark = own !== undefined && <Override label={label} onReset={() => set(undefined)} />
  return { label, mark, value: own ?? valueAt(base, path), onChange: set }
}

/** For a text control, which stays empty and shows the base value as its placeholder until it is overridden. */
export const typedSetting = (staged: StagedSettings, path: KeyPath, label: string, unset = '') => ({
  ...setting(staged, path, label),
  value: valueAt(staged.override, path),
  placeholder: textIn(valueAt(staged.base, path)) || unset,
})
