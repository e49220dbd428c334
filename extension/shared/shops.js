// Which shops are switched on. That takes both the person's choice here and the browser's permission for the site,
// and the content scripts are registered for exactly those.

import { load, save, update } from "./store.js";

const EVERYWHERE = "*://*/*";
const SCRIPT_ID = "watch";
// From the root, since Firefox would look beside the calling page.
const SCRIPTS = ["/content/markup.js", "/content/sighting.js", "/content/excerpt.js", "/content/watch.js"];
const IS_FIREFOX = location.protocol === "moz-extension:";

/** @param {string} origin */
function pattern(origin) {
  // Firefox's patterns cannot name a port. `isOn` tells such shops apart.
  return `${IS_FIREFOX ? origin.replace(/:\d+$/, "") : origin}/*`;
}

export async function isOnEverywhere() {
  return (await load("allShops")) && chrome.permissions.contains({ origins: [EVERYWHERE] });
}

/** The origins that are switched on one by one. */
export async function shopsOn() {
  const chosen = await load("shops");
  const granted = await Promise.all(
    chosen.map((origin) => chrome.permissions.contains({ origins: [pattern(origin)] })),
  );
  return chosen.filter((_, index) => granted[index]);
}

/** @param {string} origin */
export async function isOn(origin) {
  return (await isOnEverywhere()) || (await shopsOn()).includes(origin);
}

/**
 * Call this straight from a click: the browser asks for permission only then. Its question may close the popup, so
 * the choice is stored first, and the service worker finishes the job when the permission arrives.
 * @param {string | null} origin Null for all shops.
 * @returns {Promise<boolean>} Whether the person agreed.
 */
export async function switchOn(origin) {
  const asking = chrome.permissions.request({ origins: [origin ? pattern(origin) : EVERYWHERE] });
  await choose(origin, true);
  const granted = await asking;
  if (!granted) await choose(origin, false);
  await placeContentScripts();
  return granted;
}

/**
 * Stop at once, forget what has not been sent, and give the permission back.
 * @param {string | null} origin Null ends "all shops", and leaves those that were switched on one by one.
 */
export async function switchOff(origin) {
  await choose(origin, false);
  const kept = await load("shops");
  if (!(await load("allShops"))) await update("queue", (queue) => queue.filter((entry) => kept.includes(entry.origin)));
  await update("sendingShops", (shops) => shops.filter((shop) => kept.includes(shop) || (origin && shop !== origin)));
  await placeContentScripts();
  const unwanted = origin ? pattern(origin) : EVERYWHERE;
  if (!kept.map(pattern).includes(unwanted)) await chrome.permissions.remove({ origins: [unwanted] });
}

/**
 * @param {string | null} origin
 * @param {boolean} on
 */
function choose(origin, on) {
  return origin ? update("shops", (shops) => including(shops, origin, on)) : save("allShops", on);
}

/**
 * Let a shop's pages be sent whenever it blocks the server, or stop that.
 * @param {string} origin
 * @param {boolean} on
 */
export function allowSending(origin, on) {
  return update("sendingShops", (shops) => including(shops, origin, on));
}

/**
 * @param {string[]} origins
 * @param {string} origin
 * @param {boolean} included
 */
function including(origins, origin, included) {
  return [...origins.filter((other) => other !== origin), ...(included ? [origin] : [])].sort();
}

/** Bring the registration, and the tabs that are open already, in line with the shops that are on. */
export function placeContentScripts() {
  return navigator.locks.request("content scripts", async () => {
    const matches = (await isOnEverywhere()) ? [EVERYWHERE] : (await shopsOn()).map(pattern);
    const [registered] = await chrome.scripting.getRegisteredContentScripts();
    if (!matches.length) return registered && chrome.scripting.unregisterContentScripts();
    const scripts = [{ id: SCRIPT_ID, js: SCRIPTS, matches, persistAcrossSessions: true }];
    await (registered
      ? chrome.scripting.updateContentScripts(scripts)
      : chrome.scripting.registerContentScripts(scripts));
    for (const { id: tabId, discarded } of await chrome.tabs.query({ url: matches })) {
      // Not awaited, since a frozen tab answers only when it is next shown. An error page takes no script.
      if (tabId && !discarded) chrome.scripting.executeScript({ target: { tabId }, files: SCRIPTS }).catch(() => {});
    }
  });
}
