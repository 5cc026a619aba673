// All state lives in the address, after the #, so that any view can be bookmarked or sent.

export const address = () => new URLSearchParams(location.hash.slice(1));

/** The present address with some parameters changed; null removes one. The open cell is dropped unless named. */
export function link(changes) {
  const parameters = address();
  for (const [name, value] of Object.entries({ cell: null, ...changes })) {
    if (value == null || value === "") parameters.delete(name);
    else parameters.set(name, value);
  }
  return `#${parameters}`.replaceAll("%7E", "~");
}

export const viewLink = (view, changes) => link({ view, case: null, cause: null, ...changes });
export const caseLink = (name, cause) => viewLink(null, { case: name, cause });

/** Go to `link(changes)`. With `replace`, Back skips the present address, as it should between keystrokes. */
export function go(changes, replace = false) {
  if (replace) location.replace(link(changes));
  else location.hash = link(changes);
}
