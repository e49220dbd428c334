// The last few products seen, to choose from in "Same product as…". They are in memory, until the browser closes.

/** @typedef {{url: string, title: string}} Seen */

const MOST_KEPT = 20;

/** @returns {Promise<Seen[]>} Newest first. */
export async function recentProducts() {
  return /** @type {Seen[]} */ ((await chrome.storage.session.get("recent")).recent ?? []);
}

/** @param {Seen} product */
export function remember(product) {
  return navigator.locks.request("recent", async () => {
    const others = (await recentProducts()).filter(({ url }) => url !== product.url);
    await chrome.storage.session.set({ recent: [product, ...others].slice(0, MOST_KEPT) });
  });
}
