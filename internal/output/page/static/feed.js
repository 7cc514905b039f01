// Following the coordinator.

/** The least time between requests, however fast the fleet changes. */
const throttle = 1000;
/** When a request is given up and made anew. The page has said long before that it is not answered. */
const patience = 25000;
const longestRetry = 5000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function visible() {
  while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}

export async function get(url, signal) {
  const response = await fetch(url, { signal: AbortSignal.any([AbortSignal.timeout(patience), signal].filter(Boolean)) });
  if (!response.ok) throw new Error(`the answer was ${response.status} ${response.statusText}`.trim());
  return response.json();
}

/** Reports each overview that matches a search, and each failure, until the signal aborts. */
export async function follow(search, signal, onOverview, onLost) {
  let after = "", failures = 0;
  while (!signal.aborted) {
    const rested = sleep(Math.min(throttle * 2 ** failures, longestRetry));
    try {
      const { open, ...fields } = search;
      const query = new URLSearchParams([...Object.entries({ ...fields, after }), ...open.map((name) => ["open", name])]);
      const overview = await get(`api/v1/overview?${query}`, signal);
      [after, failures] = [overview.revision, 0];
      onOverview(overview);
    } catch (error) {
      if (signal.aborted) return;
      // A copy that has restarted counts its revisions anew.
      [after, failures] = ["", failures + 1];
      onLost(error);
    }
    await rested;
    await visible();
  }
}

/** The server answers within 2 s even if nothing changes, so a silence of this length is a lost connection. */
const longestSilence = 5000;

/** Calls onSilence when the function that it returns has not been called for too long. New requests do not put that off. */
export function watchForSilence(onSilence) {
  let timer;
  const heard = () => {
    clearTimeout(timer);
    // A hidden tab asks nothing.
    timer = setTimeout(() => document.hidden || onSilence(new Error(`no answer for ${longestSilence / 1000} seconds`)), longestSilence);
  };
  document.addEventListener("visibilitychange", heard);
  heard();
  return heard;
}
