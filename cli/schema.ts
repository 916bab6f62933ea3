import { jsonSchemaOf } from '../schemas/json-schemas.ts'

export const schemaCommand = (document: 'plan' | 'config') => console.log(jsonSchemaOf(document))
