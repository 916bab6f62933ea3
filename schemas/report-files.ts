const prose =
  /\.(md|markdown|txt|rst|adoc|org|pdf|docx|odt|xlsx|pptx|csv|tsv|log|png|jpe?g|gif|webp)$|(^|\/)(README|LICENSE|COPYING|NOTICE|AUTHORS|CHANGELOG)$/i
const buildText =
  /(requirements[^/]*|requirements\/[^/]*|(^|\/)(constraints[^/]*|CMakeLists|runtime|robots))\.txt$/

/** A file that no program's behaviour depends on, so that a reviewer's judgement can stand in for a check. */
export const isReport = (path: string): boolean => prose.test(path) && !buildText.test(path)
