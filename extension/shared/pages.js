// Asking a tab about its page, and sending the product's part of it when its shop blocks the server.

import { call } from "./api.js";
import { sightedUrl } from "./privacy.js";
import { isOn } from "./shops.js";

/** @import {Reading, Sighting} from "./types.js" */

/**
 * @param {number} tabId
 * @returns {Promise<Sighting | null>} Null if no content script is there yet.
 */
export function describeTab(tabId) {
  return chrome.tabs.sendMessage(tabId, { type: "describe" }, { frameId: 0 }).catch(() => null);
}

/**
 * @param {number} tabId
 * @param {string} url What the tab must still be showing.
 * @returns {Promise<Reading>} The offer as it is stored afterwards: stale if the server holds the price back.
 */
export async function sendPage(tabId, url) {
  const { origin } = new URL(url);
  if (!(await isOn(origin))) throw new Error("This shop is switched off.");
  /** @type {{sighting: Sighting, html: string | null}} */
  const { sighting, html } = await chrome.tabs.sendMessage(tabId, { type: "excerpt" }, { frameId: 0 });
  if (sightedUrl(sighting, origin) !== url) throw new Error("The tab has moved on to another page.");
  if (!html) throw new Error("No product was found on this page, so nothing was sent.");
  return call("POST", "/v1/pages", { query: { wait: 10 }, body: { url, html } });
}
