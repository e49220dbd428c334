// Shows this person's alerts as the browser's own notifications.

import { call } from "../shared/api.js";
import { webUrl } from "../shared/privacy.js";
import { load, save } from "../shared/store.js";

/** @import {Notice} from "../shared/types.js" */

// A service worker is stopped if an answer takes 30 seconds.
const WAIT_SECONDS = 20;
const MOST_AT_ONCE = 5;

/** Wait at the server for as long as the key has alerts. With none, or with no server, the worker may sleep. */
export function listenForAlerts() {
  return navigator.locks.request("alerts", { ifAvailable: true }, async (lock) => {
    try {
      while (lock && (await call("GET", "/v1/alerts", { query: { limit: 1 } })).alerts.length) await showNext();
    } catch {
      // The next alarm tries again, and the server keeps what was missed.
    }
  });
}

async function showNext() {
  const [pairing, after, started] = [await load("pairing"), await load("lastNotice"), Date.now()];
  /** @type {{notifications: Notice[]}} */
  const { notifications } = await call("GET", "/v1/notifications", { query: { after, wait: WAIT_SECONDS } });
  if (!pairing || pairing.key !== (await load("pairing"))?.key) return;
  if (!notifications.length && Date.now() - started < 1000) throw new Error("The server is stopping.");
  const earlier = notifications.length - MOST_AT_ONCE;
  if (earlier > 0)
    await show(`earlier ${pairing.server}`, "Pricewire", `Earlier alerts: ${earlier}. Open the dashboard to see them.`);
  for (const { id, title, text, data } of notifications.slice(-MOST_AT_ONCE)) {
    // A link in a notification cannot be followed; a click on the whole opens the product.
    const lines = text.split("\n").filter((line) => !/^(Unsubscribe: )?https?:\/\/\S+$/.test(line));
    await show(`${id} ${data.url ?? pairing.server}`, title, lines.join("\n"));
  }
  const last = notifications.at(-1);
  if (last) await save("lastNotice", last.id);
  // Calling the browser is what keeps a service worker awake.
  await chrome.runtime.getPlatformInfo();
}

/**
 * @param {string} id It holds the address to open, so that a click needs nothing from before the worker's last sleep.
 * @param {string} title
 * @param {string} message
 */
function show(id, title, message) {
  const iconUrl = chrome.runtime.getURL("icons/128.png");
  // Chrome refuses an id of over 500 characters. Such a notification opens nothing.
  return chrome.notifications.create(id.length > 500 ? id.split(" ")[0] : id, {
    type: "basic",
    iconUrl,
    title,
    message,
  });
}

/** @param {string} id */
export async function openNotification(id) {
  const url = webUrl(id.split(" ")[1]);
  if (url) await chrome.tabs.create({ url: url.href });
  await chrome.notifications.clear(id);
}
