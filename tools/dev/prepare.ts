// The package's `prepare` script: an install from a Git URL has the sources and no dist.
import { buildPackage } from './checkout.ts'

buildPackage()
