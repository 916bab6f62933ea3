import { useState } from 'react'
import { criterionId } from '../../../schemas/criteria.ts'
import { limits } from '../../../schemas/limits.ts'
import {
  budgetUnits,
  Choice,
  Group,
  ListField,
  NumberField,
  optionsOf,
  TextField,
  Toggle,
} from '../fields.tsx'
import { Collapsible } from '../collapsible.tsx'
import { usePanel, useQuery } from '../hooks.ts'
import { RemoveButton } from '../parts.tsx'
import { fieldsIn, listIn, textIn, type Fields } from '../values.ts'
import { tasksIn, withNewTask, withoutCriterion, withTask } from './edits.ts'

interface Props {
  value: Fields
  onChange: (value: Fields) => void
}

/** Gives a control one field of an object. Other fields, known or not, stay as they are. */
const binder =
  ({ value, onChange }: Props) =>
  (key: string) => ({
    value: value[key],
    onChange: (field: unknown) => onChange({ ...value, [key]: field }),
  })

function Budget({ value, onChange }: Omit<Props, 'value'> & { value: unknown }) {
  const { t } = usePanel()
  const bind = binder({ value: fieldsIn(value), onChange })
  return (
    <Group label={t('field.budget')}>
      <div className="columns">
        {budgetUnits.map((unit) => (
          <NumberField key={unit} label={t(`budget.${unit}`)} placeholder={t('unset')} {...bind(unit)} />
        ))}
      </div>
    </Group>
  )
}

function Members({ value = 3, onChange }: { value: unknown; onChange: (value: Fields[]) => void }) {
  const { t } = usePanel()
  const { value: settings } = useQuery('settings', {})
  const specialists = optionsOf(
    Object.keys({ ...settings?.base.specialists, ...fieldsIn(fieldsIn(settings?.override).specialists) }),
  )
  const members = (
    typeof value === 'number' ? Array.from({ length: Math.min(value, limits.members) }) : listIn(value)
  ).map(fieldsIn)
  return (
    <Group label={t('members')} onAdd={() => onChange([...members, {}])}>
      {members.map((member, index) => {
        const bind = binder({ value: member, onChange: (edited) => onChange(members.with(index, edited)) })
        return (
          <div className="columns" key={index}>
            <TextField label={t('field.name')} placeholder={t('unset')} {...bind('name')} />
            <TextField label={t('field.role')} {...bind('role')} />
            <Choice
              label={t('field.specialist')}
              placeholder={t('unset')}
              options={specialists}
              {...bind('specialist')}
            />
            <RemoveButton
              label={`${t('run.member')} ${index + 1}`}
              onClick={() => onChange(members.toSpliced(index, 1))}
            />
          </div>
        )
      })}
    </Group>
  )
}

function TaskForm({ plan, ...props }: Props & { plan: Fields }) {
  const { t } = usePanel()
  const bind = binder(props)
  const task = props.value
  const [needs, covers] = [listIn(task.needs), listIn(task.covers)]
  const toggle = (key: string, item: unknown, on: boolean) =>
    bind(key).onChange([...listIn(task[key]).filter((each) => each !== item), ...(on ? [item] : [])])
  const others = tasksIn(plan).flatMap(({ id }) => (id === task.id || needs.includes(id) ? [] : textIn(id)))
  const criteria = new Map<unknown, string>(
    listIn(plan.criteria).map((text, index) => [criterionId(index), textIn(text)]),
  )
  return (
    <div className="stack">
      <div className="columns">
        <TextField label={t('field.id')} value={task.id} onChange={(id = '') => bind('id').onChange(id)} />
        <Choice
          label={t('field.kind')}
          options={{ code: t('kind.code'), research: t('kind.research') }}
          {...bind('kind')}
        />
        <NumberField label={t('field.maxRework')} placeholder={t('unset')} {...bind('maxRework')} />
      </div>
      <TextField long label={t('field.objective')} {...bind('objective')} />
      <Group label={t('field.covers')}>
        {[...new Set([...criteria.keys(), ...covers])].map((id) => (
          <Toggle
            key={textIn(id)}
            label={`${textIn(id)} ${criteria.get(id) ?? ''}`}
            value={covers.includes(id)}
            onChange={(on) => toggle('covers', id, on)}
          />
        ))}
      </Group>
      <Choice
        label={t('field.needs')}
        placeholder={t('choose')}
        options={optionsOf(others)}
        value=""
        onChange={(id) => toggle('needs', id, true)}
      />
      <div className="buttons">
        {needs.map((need, index) => (
          <span className="chip" key={index}>
            {textIn(need)}
            <RemoveButton
              label={`${t('field.needs')} ${textIn(need)}`}
              onClick={() => toggle('needs', need, false)}
            />
          </span>
        ))}
      </div>
      <ListField code label={t('field.checks')} {...bind('checks')} />
      <ListField label={t('field.acceptance')} {...bind('acceptance')} />
      <ListField code label={t('field.scope')} {...bind('scope')} />
      <ListField code label={t('field.outputs')} {...bind('outputs')} />
      <Budget {...bind('budget')} />
    </div>
  )
}

function Tasks({ value: plan, onChange }: Props) {
  const { t } = usePanel()
  const tasks = tasksIn(plan)
  const [open, setOpen] = useState<number>()
  function add(): void {
    onChange(withNewTask(plan))
    setOpen(tasks.length)
  }
  function remove(place: number): void {
    onChange(withTask(plan, place, null))
    setOpen(undefined)
  }
  return (
    <Group label={t('tasks')} onAdd={add}>
      {tasks.map((task, place) => (
        <Collapsible
          key={place}
          title={textIn(task.id)}
          about={textIn(task.objective)}
          open={open === place}
          onToggle={() => setOpen(open === place ? undefined : place)}
          aside={<RemoveButton label={textIn(task.id)} onClick={() => remove(place)} />}
        >
          <TaskForm plan={plan} value={task} onChange={(edited) => onChange(withTask(plan, place, edited))} />
        </Collapsible>
      ))}
    </Group>
  )
}

export function PlanForm(props: Props) {
  const { t } = usePanel()
  const bind = binder(props)
  return (
    <div className="plan-form">
      <div className="stack">
        <TextField long label={t('field.goal')} {...bind('goal')} />
        <ListField
          label={t('field.criteria')}
          {...bind('criteria')}
          onRemove={(place) => props.onChange(withoutCriterion(props.value, place))}
        />
        <ListField code label={t('field.missionChecks')} {...bind('checks')} />
        <TextField label={t('field.setup')} {...bind('setup')} />
        <TextField label={t('field.teardown')} {...bind('teardown')} />
        <Members {...bind('members')} />
        <Budget {...bind('budget')} />
      </div>
      <Tasks {...props} />
    </div>
  )
}
