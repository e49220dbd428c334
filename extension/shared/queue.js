// Events on their way to the server. Each is on disk before it is sent, so it outlives the service worker.

import { ApiError, call, reason } from "./api.js";
import { showTrouble } from "./badge.js";
import { isOn } from "./shops.js";
import { load, save, update } from "./store.js";

/** @import {ShopEvent} from "./types.js" */

export const MOST_QUEUED = 200;
// An older view says little of what a person wants now.
const LONGEST_WAIT = 24 * 3600 * 1000;

let failedAt = 0;

/**
 * When the queue is full, the oldest event goes.
 * @param {ShopEvent} event
 * @param {string} origin
 */
export function enqueue(event, origin) {
  const entry = { id: crypto.randomUUID(), at: Date.now(), origin, event };
  return update("queue", (queue) => [...queue, entry].slice(-MOST_QUEUED));
}

/**
 * Send all that waits.
 * @returns {Promise<boolean>} Whether the server took it.
 */
export async function flush() {
  // Where the server is slow to fail, those who waited behind one attempt share its outcome.
  const askedAt = Date.now();
  return navigator.locks.request("queue", async () => {
    if (failedAt > askedAt) return false;
    let trouble = null;
    try {
      while (await sendBatch());
    } catch (error) {
      trouble = reason(error);
      failedAt = Date.now();
    }
    if (trouble !== (await load("trouble"))) await save("trouble", trouble);
    await showTrouble(Boolean(trouble));
    return !trouble;
  });
}

/** @returns {Promise<boolean>} Whether there was anything in the queue. */
async function sendBatch() {
  let done = await load("queue");
  if (!done.length) return false;
  const origins = [...new Set(done.map((entry) => entry.origin))];
  const stillOn = await Promise.all(origins.map(isOn));
  const batch = done.filter(({ at, origin }) => stillOn[origins.indexOf(origin)] && Date.now() - at < LONGEST_WAIT);
  try {
    if (batch.length) await call("POST", "/v1/events", { body: batch.map((entry) => entry.event) });
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 422)) throw error;
    // The server will never take this one, and it must not hold up the rest.
    done = error.index !== undefined && batch[error.index] ? [batch[error.index]] : batch;
  }
  const ids = new Set(done.map((entry) => entry.id));
  await update("queue", (queue) => queue.filter((entry) => !ids.has(entry.id)));
  return true;
}
