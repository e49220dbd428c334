// What the extension remembers. It is in IndexedDB, which belongs to the extension's own origin, because content
// scripts can read `storage.local` and must never see the key.

/** @import {Pairing, ShopEvent} from "./types.js" */

/**
 * @typedef {object} Stored
 * @property {Pairing | null} pairing
 * @property {boolean} allShops
 * @property {string[]} shops The origins that are switched on.
 * @property {string[]} sendingShops The origins whose pages are sent, unasked, when they block the server.
 * @property {{id: string, at: number, origin: string, event: ShopEvent}[]} queue Oldest first.
 * @property {string | null} trouble Why the server last took no events.
 * @property {number} lastNotice The id of the last notification that was shown.
 */

/** @type {Stored} */
const DEFAULTS = {
  pairing: null,
  allShops: false,
  shops: [],
  sendingShops: [],
  queue: [],
  trouble: null,
  lastNotice: 0,
};
const TABLE = "values";
const CHANNEL = "changes";
const changes = new BroadcastChannel(CHANNEL);

/** @type {Promise<IDBDatabase>} */
const database = new Promise((resolve, reject) => {
  const opening = indexedDB.open("pricewire", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore(TABLE);
  opening.onsuccess = () => resolve(opening.result);
  opening.onerror = () => reject(opening.error);
});

/**
 * @template {keyof Stored} Name
 * @param {Name} name
 * @returns {Promise<Stored[Name]>}
 */
export async function load(name) {
  const request = (await database).transaction(TABLE).objectStore(TABLE).get(name);
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result ?? DEFAULTS[name]);
    request.onerror = () => reject(request.error);
  });
}

/**
 * Change a value in one transaction, so that the popup and the service worker never undo each other's work.
 * @template {keyof Stored} Name
 * @param {Name} name
 * @param {(old: Stored[Name]) => Stored[Name]} change
 */
export async function update(name, change) {
  const transaction = (await database).transaction(TABLE, "readwrite");
  const table = transaction.objectStore(TABLE);
  const request = table.get(name);
  request.onsuccess = () => table.put(change(request.result ?? DEFAULTS[name]), name);
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  changes.postMessage(name);
}

/**
 * @template {keyof Stored} Name
 * @param {Name} name
 * @param {Stored[Name]} value
 */
export function save(name, value) {
  return update(name, () => value);
}

/**
 * Hear of changes to these values, whichever part of the extension makes them.
 * @param {(keyof Stored)[]} names
 * @param {() => unknown} listener
 */
export function onChange(names, listener) {
  new BroadcastChannel(CHANNEL).onmessage = ({ data }) => names.includes(data) && listener();
}
