// Pairing: one server's address, and a key that can do no more than a shopper needs.

import { call } from "./api.js";
import { webUrl } from "./privacy.js";
import { flush } from "./queue.js";
import { placeContentScripts } from "./shops.js";
import { load, save, update } from "./store.js";

/** @import {Notice, Pairing} from "./types.js" */

/**
 * Check the address and key with the server, and keep them. An admin's key is only used to make a limited one,
 * for the same person, so that pairing again finds their alerts.
 * @param {string} address
 * @param {string} givenKey
 * @returns {Promise<{exchanged: boolean}>}
 */
export async function pair(address, givenKey) {
  const to = { server: serverAddress(address), key: givenKey.trim() };
  if (!/^[!-~]+$/.test(to.key)) throw new Error("That is not a key: a key has no spaces or accents.");
  let caller = await identify(to);
  const exchanged = caller.scopes.includes("admin");
  if (exchanged) {
    const body = { name: "Browser extension", scopes: ["extension"], person: caller.person };
    to.key = (await call("POST", "/v1/keys", { to, body })).key;
    caller = await identify(to);
  }
  if (!caller.scopes.includes("extension") && !caller.scopes.includes("subscriber")) {
    throw new Error("This key cannot ask for prices. Make one with the scope “extension”.");
  }
  /** @type {{notifications: Notice[]}} */
  const { notifications } = await call("GET", "/v1/notifications", { to, query: { limit: 1 } });
  // What was seen for one server is not another's to know.
  if ((await load("pairing"))?.server !== to.server) await unpair();
  await save("lastNotice", notifications[0]?.id ?? 0);
  await save("pairing", { ...to, name: caller.name, trusted: caller.scopes.includes("trusted") });
  await placeContentScripts();
  await wakeWorker();
  return { exchanged };
}

export async function unpair() {
  await save("pairing", null);
  await update("queue", () => []);
  await save("sendingShops", []);
  await chrome.storage.session.clear();
  await flush();
}

/**
 * @param {Pick<Pairing, "server" | "key">} to
 * @returns {Promise<{name: string, scopes: string[], person: string}>}
 */
export async function identify(to) {
  const caller = await call("GET", "/v1/me", { to });
  if (!Array.isArray(caller.scopes)) throw new Error("What answers at that address is not a Pricewire server.");
  return caller;
}

/** Have the service worker send what waits, and listen for alerts. */
export function wakeWorker() {
  return chrome.runtime.sendMessage({ type: "wake" });
}

/** @param {URL} url */
export function isThisMachine(url) {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}

/** @param {string} address As typed: the scheme may be missing, and a reverse proxy may add a path. */
function serverAddress(address) {
  const typed = address.trim();
  const hasScheme = typed.includes("://");
  const url = webUrl(hasScheme ? typed : `http://${typed}`);
  if (!url) throw new Error("That is not a server's address. It looks like http://127.0.0.1:8750.");
  if (!hasScheme && !isThisMachine(url)) url.protocol = "https:";
  return url.origin + url.pathname.replace(/\/+$/, "");
}
