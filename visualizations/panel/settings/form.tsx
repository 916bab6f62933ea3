// The settings card. Edits are staged, the host checks them, and only Save stores them.
import { useState } from 'react'
import type { Fault } from '../../../support/refusal.ts'
import { budgetUnits, Choice, NumberField, optionsOf, Toggle } from '../fields.tsx'
import { usePanel, useQuery } from '../hooks.ts'
import { Block, Button, Faults } from '../parts.tsx'
import { fieldsIn, type Fields } from '../values.ts'
import { setting, typedSetting, type StagedSettings } from './setting.tsx'
import { Specialists, specialistsOf } from './specialists.tsx'

const numbers = ['checkMinutes', 'silenceMinutes', 'outageMinutes', 'parallelChecks'] as const
const switches = [
  'enableRunInBackground',
  'enableStrategies',
  'enableDurableRuns',
  'allowUnconfined',
] as const

function Settings({ staged }: { staged: StagedSettings }) {
  const { t } = usePanel()
  return (
    <>
      <Block title={t('settings.policies')}>
        <div className="pairs">
          {numbers.map((key) => (
            <NumberField key={key} {...typedSetting(staged, [key], t(`setting.${key}`), t('unset'))} />
          ))}
          <Choice
            {...setting(staged, ['defaultSpecialist'], t('setting.defaultSpecialist'))}
            placeholder={t('unset')}
            options={optionsOf(specialistsOf(staged))}
          />
        </div>
        {switches.map((key) => (
          <Toggle key={key} {...setting(staged, [key], t(`setting.${key}`))} />
        ))}
      </Block>
      {(['budget', 'taskBudget'] as const).map((key) => (
        <Block key={key} title={t(`settings.${key}`)}>
          <div className="pairs">
            {budgetUnits.map((unit) => (
              <NumberField
                key={unit}
                {...typedSetting(staged, [key, unit], t(`budget.${unit}`), t('unset'))}
              />
            ))}
          </div>
        </Block>
      ))}
      <Block title={t('settings.specialists')}>
        <Specialists staged={staged} />
      </Block>
    </>
  )
}

export function SettingsForm() {
  const { t, ask } = usePanel()
  const stored = useQuery('settings', {})
  /** `was` is what the edits began from. */
  const [edits, setEdits] = useState<{ override: Fields; was: object }>()
  const [outcome, setOutcome] = useState<{ faults?: readonly Fault[] }>()
  const check = useQuery('checkSettings', edits ? { override: edits.override } : null)
  if (!stored.value) return <Faults faults={stored.faults} />
  const { base, override, problem } = stored.value
  const changed = edits !== undefined && JSON.stringify(edits.override) !== JSON.stringify(override)

  function onChange(edited: Fields): void {
    setEdits({ override: edited, was: changed ? edits.was : override })
    setOutcome(undefined)
  }
  function discard(): void {
    setEdits(undefined)
    setOutcome(undefined)
    stored.refresh()
  }
  async function save(): Promise<void> {
    setOutcome(await ask('saveSettings', edits!))
    stored.refresh()
  }

  return (
    <div className="settings">
      {problem && (
        <p className="banner text" data-tone="warn">
          {t('settings.problem')} {problem}
        </p>
      )}
      <Settings
        staged={{
          base: { ...base, ...base.settings },
          override: edits?.override ?? fieldsIn(override),
          onChange,
        }}
      />
      <footer className="stack">
        <Faults faults={outcome?.faults ?? (changed ? check.faults : undefined)} />
        <div className="buttons">
          <span className="quiet grow" role="status">
            {changed ? t('unsaved') : outcome && t('saved')}
          </span>
          <Button disabled={!changed} onClick={discard}>
            {t('discard')}
          </Button>
          <Button
            look="primary"
            disabled={!changed || !check.current || check.faults !== undefined}
            onClick={() => void save()}
          >
            {t('save')}
          </Button>
        </div>
      </footer>
    </div>
  )
}
