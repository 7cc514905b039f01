// Following the coordinator.

/** The least time between requests, however fast the fleet changes. */
const throttle = 1000;
/** The server answers within 10 s even if nothing changes, so a longer silence is a lost connection. */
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
      const overview = await get(`api/v1/overview?${new URLSearchParams({ ...search, after })}`, signal);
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
