// Follows a product while the server checks it, to keep the badge right, and to send its page if that is wanted.

import { compare } from "../shared/api.js";
import { showSaving } from "../shared/badge.js";
import { sendPage } from "../shared/pages.js";
import { isOn } from "../shared/shops.js";
import { load } from "../shared/store.js";

/** @import {Product} from "../shared/api.js" */

// Waiting at `/v1/price` would count as a second view, so the comparison is asked for after each of these seconds.
const PAUSES = [0, 0.3, 0.7, 1, 1, 2, 2, 3, 5, 5, 10, 10, 20];
// An offer joins its product a moment after its first reading.
const LOOKS_AFTER_PRICE = 3;

/** @type {Map<number, symbol>} The visit that each tab is on, while it is being followed. */
const visits = new Map();

/**
 * @param {number} tabId
 * @param {string} url
 * @param {Promise<boolean>} sending Whether the server has taken the view.
 */
export async function followProduct(tabId, url, sending) {
  const visit = Symbol(url);
  const { origin } = new URL(url);
  const isCurrent = async () => (await isOn(origin)) && visits.get(tabId) === visit;
  visits.set(tabId, visit);
  try {
    if (!(await sending)) return;
    let maySend = (await load("sendingShops")).includes(origin);
    let looksLeft = LOOKS_AFTER_PRICE;
    for (const seconds of PAUSES) {
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
      const product = (await isCurrent()) && (await compare(url));
      if (!product || !(await isCurrent())) return;
      await showSaving(tabId, product);
      if (maySend && product.own.status === "blocked") {
        maySend = false;
        await sendPage(tabId, url);
      } else if (!product.offers.some(awaitsCheck) && !looksLeft--) return;
    }
  } catch {
    // The tab has closed, or the server has gone. The popup tells of the latter.
  } finally {
    if (visits.get(tabId) === visit) visits.delete(tabId);
  }
}

/** @param {number} tabId */
export async function leaveProduct(tabId) {
  visits.delete(tabId);
  await showSaving(tabId, null);
}

/** @param {Product["own"]} offer */
function awaitsCheck({ status, stale }) {
  return status === null || (stale && (status === "ok" || status === "no_price"));
}
