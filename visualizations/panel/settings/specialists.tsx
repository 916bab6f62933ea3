import { useState } from 'react'
import { isReadOnly, type Specialist as Entry } from '../../../specialists/specialist.ts'
import { Group, TextField, Toggle } from '../fields.tsx'
import { Collapsible } from '../collapsible.tsx'
import { usePanel } from '../hooks.ts'
import { Button, RemoveButton } from '../parts.tsx'
import { fieldsIn, listIn, textIn, type Fields } from '../values.ts'
import { setting, typedSetting, type StagedSettings } from './setting.tsx'
import { valueAt, withValue } from './staging.ts'

const modelFields = ['provider', 'model', 'reasoningEffort'] as const

export const specialistsOf = ({ base, override }: StagedSettings): string[] =>
  Object.keys({ ...fieldsIn(valueAt(base, ['specialists'])), ...fieldsIn(override.specialists) })

function Routes({ staged, name }: { staged: StagedSettings; name: string }) {
  const { t } = usePanel()
  const { label, mark, value, onChange } = setting(
    staged,
    ['specialists', name, 'routes'],
    t('setting.routes'),
  )
  const routes = listIn(value).map(fieldsIn)
  const set = (all: Fields[]) => onChange(all.length > 0 ? all : undefined)
  return (
    <Group label={label} mark={mark} onAdd={() => set([...routes, { id: `route-${routes.length + 1}` }])}>
      {routes.length === 0 && <p className="quiet">{t('settings.inherits')}</p>}
      {routes.map((route, index) => (
        <div className="columns" key={index}>
          {(['id', ...modelFields] as const).map((key) => (
            <TextField
              key={key}
              label={t(`route.${key}`)}
              value={route[key]}
              onChange={(text) => set(routes.with(index, withValue(route, [key], text)))}
            />
          ))}
          <RemoveButton label={textIn(route.id)} onClick={() => set(routes.toSpliced(index, 1))} />
        </div>
      ))}
    </Group>
  )
}

function Specialist({ staged, name }: { staged: StagedSettings; name: string }) {
  const { t } = usePanel()
  const at = (...path: string[]) => ['specialists', name, ...path]
  // A specialist has either `agentOptions` or `routes`, and an override cannot remove a field.
  const hasOptions = setting(staged, at('agentOptions'), name).value !== undefined
  const readOnly = setting(staged, at('readOnly'), t('setting.readOnly'))
  const failover = setting(staged, at('failover'), t('setting.failover'))
  return (
    <div className="stack">
      <TextField long {...typedSetting(staged, at('description'), t('setting.description'))} />
      {hasOptions ? (
        modelFields.map((key) => (
          <TextField key={key} {...typedSetting(staged, at('agentOptions', key), t(`route.${key}`))} />
        ))
      ) : (
        <Routes staged={staged} name={name} />
      )}
      <Toggle {...failover} value={failover.value ?? true} />
      <Toggle
        {...readOnly}
        value={readOnly.value ?? isReadOnly(fieldsIn(valueAt(staged.base, at())) as Entry)}
      />
    </div>
  )
}

export function Specialists({ staged }: { staged: StagedSettings }) {
  const { t } = usePanel()
  const [open, setOpen] = useState<string>()
  const [fresh, setFresh] = useState<string>()
  const names = specialistsOf(staged)
  function add(name: string): void {
    staged.onChange(withValue(staged.override, ['specialists', name], { failover: true }))
    setOpen(name)
    setFresh(undefined)
  }
  return (
    <>
      {names.map((name) => (
        <Collapsible
          key={name}
          title={name}
          about={textIn(setting(staged, ['specialists', name, 'description'], name).value)}
          open={open === name}
          onToggle={() => setOpen(open === name ? undefined : name)}
          aside={setting(staged, ['specialists', name], name).mark}
        >
          <Specialist staged={staged} name={name} />
        </Collapsible>
      ))}
      <div className="columns">
        <TextField label={t('settings.newSpecialist')} value={fresh} onChange={setFresh} />
        <Button disabled={!fresh || names.includes(fresh)} onClick={() => add(fresh!)}>
          {t('add')}
        </Button>
      </div>
    </>
  )
}
