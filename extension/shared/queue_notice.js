// Tells the person, in the popup and the options, when events are waiting for the server.

import { action, element, fill } from "./dom.js";
import { flush, MOST_QUEUED } from "./queue.js";
import { load, onChange } from "./store.js";

/**
 * @param {HTMLElement} place
 * @param {() => unknown} afterRetry
 */
export function keepQueueNotice(place, afterRetry) {
  const retry = element("button", { onclick: action(async () => (await flush()) && afterRetry()) }, "Try now");

  async function draw() {
    const [trouble, { length }] = await Promise.all([load("trouble"), load("queue")]);
    if (!trouble || !length) return fill(place);
    const waiting = length === 1 ? "1 view is" : `${length} views are`;
    const limit = length >= MOST_QUEUED ? " The queue is full, so the oldest are dropped." : "";
    const words = element("p", {}, element("strong", {}, trouble), ` ${waiting} waiting to be sent.${limit}`);
    return fill(place, words, retry);
  }

  onChange(["trouble", "queue"], draw);
  return draw();
}
