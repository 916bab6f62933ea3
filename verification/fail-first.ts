/** How a submission's tests can fare on the old code, for a reviewer and in the report. */
export const onOldCode = {
  evidence: 'evidence (with the submitted tests it fails on the old code)',
  'no evidence': 'no evidence (with the submitted tests it passes on the old code too)',
  inconclusive: 'inconclusive (the submitted tests cannot load on the old code)',
}
