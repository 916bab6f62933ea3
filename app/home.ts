import { join, resolve } from 'node:path'
import { dshHome } from '../adapters/dsh/home.ts'

/** Where Muster keeps its store, its private Git objects and its workspaces. */
export const musterHome = (): string => resolve(process.env.MUSTER_HOME || join(dshHome(), 'muster'))
