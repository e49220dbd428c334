// The service worker. It may be put to sleep at any time, so all that matters is in `store.js`.

import { eventFor, isPrivate, webUrl } from "../shared/privacy.js";
import { enqueue, flush } from "../shared/queue.js";
import { remember } from "../shared/recent.js";
import { isOn, placeContentScripts } from "../shared/shops.js";
import { load } from "../shared/store.js";
import { followProduct, leaveProduct } from "./following.js";
import { listenForAlerts, openNotification } from "./notifications.js";

/** @import {Sighting} from "../shared/types.js" */
/** @typedef {{type: "wake"} | {type: "arrived", url: string} | {type: "sighted", sighting: Sighting}} Message */

const ALARM = "catch up";

chrome.runtime.onInstalled.addListener(({ reason }) => {
  if (reason === "install") chrome.runtime.openOptionsPage();
  start();
});
chrome.runtime.onStartup.addListener(start);
chrome.alarms.onAlarm.addListener(catchUp);
chrome.permissions.onAdded.addListener(placeContentScripts);
chrome.permissions.onRemoved.addListener(placeContentScripts);
chrome.notifications.onClicked.addListener(openNotification);
chrome.runtime.onMessage.addListener((message, sender, respond) => {
  receive(message, sender).then(respond, () => respond(false));
  return true;
});

// Alarms are lost when the extension is disabled, and no event tells of its being enabled again.
chrome.alarms.get(ALARM).then((alarm) => (alarm ? undefined : chrome.alarms.create(ALARM, { periodInMinutes: 1 })));

async function start() {
  await placeContentScripts();
  catchUp();
}

function catchUp() {
  flush();
  listenForAlerts();
}

/**
 * A content script lives in a stranger's page. It is believed only about the origin that the browser says it is in,
 * and all that it ever gets back is yes or no.
 * @param {Message} message
 * @param {chrome.runtime.MessageSender} sender
 * @returns {Promise<boolean>}
 */
async function receive(message, { origin, tab, frameId }) {
  if (origin === location.origin) {
    if (message.type === "wake") catchUp();
    return true;
  }
  if (!origin || !tab?.id || tab.incognito || frameId !== 0) return false;
  if (message.type === "arrived") {
    await leaveProduct(tab.id);
    return mayWatch(message.url, origin);
  }
  if (message.type !== "sighted" || !(await mayWatch(tab.url, origin))) return false;
  const event = eventFor(message.sighting, origin);
  if (!event) return false;
  await enqueue(event, origin);
  const sending = flush();
  if (event.type === "browse") {
    followProduct(tab.id, event.url, sending);
    await remember({ url: event.url, title: String(message.sighting.heading).slice(0, 200) });
  }
  return true;
}

/**
 * @param {unknown} address
 * @param {string} origin
 */
async function mayWatch(address, origin) {
  const [url, pairing] = [webUrl(address), await load("pairing")];
  if (!pairing || url?.origin !== origin || url.href.startsWith(`${pairing.server}/`)) return false;
  return !isPrivate(url) && isOn(origin);
}
