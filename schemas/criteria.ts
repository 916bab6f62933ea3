export const criterionId = (index: number): string => `c${index + 1}`

export const criterionIndex = (id: string): number => Number(id.slice(1)) - 1
