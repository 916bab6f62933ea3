/** Whether `path` is `root`, or lies below it. Both are in normal form, apart from a slash at the end. */
export const isOrIsIn = (path: string, root: string): boolean =>
  `${path}/`.startsWith(root.replace(/\/?$/, '/'))
