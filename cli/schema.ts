import { jsonSchemaOf } from '../schemas/json-schemas.ts'

export const schemaCommand = (document: Parameters<typeof jsonSchemaOf>[0]) =>
  console.log(jsonSchemaOf(document))
