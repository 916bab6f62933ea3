// The names that the host's side and the page's side share.
export const channel = '/muster'
export const ticketEndpoint = 'ticket'
export const socketPath = '/muster-changes'
