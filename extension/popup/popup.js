// The popup: works out what the current tab is, and shows that or says what is needed first.

import { showSaving } from "../shared/badge.js";
import { action, byId, element, fill, input } from "../shared/dom.js";
import { shopName } from "../shared/format.js";
import { describeTab } from "../shared/pages.js";
import { isPrivate, sightedUrl, webUrl } from "../shared/privacy.js";
import { keepQueueNotice } from "../shared/queue_notice.js";
import { isOn, isOnEverywhere, switchOff, switchOn } from "../shared/shops.js";
import { load } from "../shared/store.js";
import { listAllAlerts } from "./alerts.js";
import { showProduct } from "./product.js";

const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
const page = webUrl(tab?.url);
const toggle = input("switch");
let shown = new AbortController();

/**
 * @param {string} title
 * @param {string} words
 * @param {HTMLElement} [button]
 */
function say(title, words, button) {
  fill(byId("message"), element("h1", {}, title), element("p", { className: "muted" }, words), button);
}

function sayPrivate() {
  say("This page stays private", "Pricewire does nothing on cart, checkout and account pages.");
}

/** @param {boolean} on */
async function switchShop(on) {
  if (!page) return;
  await (on ? switchOn(page.origin) : switchOff(page.origin));
  start();
}

async function show() {
  shown.abort();
  const { signal } = (shown = new AbortController());
  for (const section of document.querySelectorAll("section")) fill(section);
  const pairing = await load("pairing");
  if (!pairing) {
    const pairNow = element(
      "button",
      { className: "primary", onclick: () => chrome.runtime.openOptionsPage() },
      "Pair now",
    );
    return say(
      "Pair with your server",
      "Pricewire needs your server's address and a key. That takes a minute.",
      pairNow,
    );
  }
  if (!page || !tab.id || page.href.startsWith(`${pairing.server}/`)) {
    say("Open a product at a shop", "Its price, its history and the other shops will be here.");
    return listAllAlerts();
  }
  fill(byId("shop"), shopName(page.host));
  toggle.checked = await isOn(page.origin);
  toggle.hidden = await isOnEverywhere();
  if (!toggle.checked) {
    showSaving(tab.id, null);
    const onButton = element(
      "button",
      { className: "primary", onclick: action(() => switchShop(true)) },
      "Switch on for this shop",
    );
    return say(
      "Off on this shop",
      "Once it is on, the products and searches that you open here go to your own server.",
      onButton,
    );
  }
  if (isPrivate(page)) return sayPrivate();
  return showPage(tab.id, page.origin, signal);
}

/**
 * @param {number} tabId
 * @param {string} origin
 * @param {AbortSignal} signal
 */
async function showPage(tabId, origin, signal) {
  // The page may still be loading, so it is asked again for as long as it shows no product.
  for (let looks = 0; !signal.aborted; looks++) {
    const sighting = await describeTab(tabId);
    const url = sighting && sightedUrl(sighting, origin);
    if (signal.aborted) return;
    if (sighting && !url) return sayPrivate();
    if (url && sighting.kind === "product") return showProduct(tabId, url, sighting.heading, signal);
    if (url && sighting.kind === "search") {
      say("Checking the first results", "Their prices will be fresh by the time you open one.");
      return listAllAlerts();
    }
    if (url && !byId("message").hasChildNodes()) {
      const anyway = action(() => {
        shown.abort();
        return showProduct(tabId, url, sighting.heading, (shown = new AbortController()).signal);
      });
      say(
        "No product here",
        "Open a product to see its price, its history and the other shops.",
        element("button", { onclick: anyway }, "This is a product"),
      );
    }
    if (!sighting && looks === 6) return say("This page cannot be read yet", "Reload it, and open Pricewire again.");
    await new Promise((resolve) => setTimeout(resolve, Math.min(200 * (looks + 1), 2000)));
  }
}

function start() {
  return action(show)();
}

byId("options").onclick = () => chrome.runtime.openOptionsPage();
toggle.onchange = action(() => switchShop(toggle.checked));
keepQueueNotice(byId("queue"), start);
start();
