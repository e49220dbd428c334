// A product in the popup: what is stored shows at once, and the fresh price follows.

import { ApiError, call, compare } from "../shared/api.js";
import { showSaving } from "../shared/badge.js";
import { byId, element, fill } from "../shared/dom.js";
import { identify } from "../shared/pairing.js";
import { flush } from "../shared/queue.js";
import { load } from "../shared/store.js";
import { showAlerts } from "./alerts.js";
import { showOffers } from "./offers.js";
import { showPrice } from "./price.js";
import { showSameProduct } from "./same_product.js";

/**
 * What the popup's sections know, and can ask for.
 * @typedef {object} View
 * @property {number} tabId
 * @property {string} url As the tab has it.
 * @property {string} heading The page's own, until the server has a title.
 * @property {string} server
 * @property {boolean} trusted
 * @property {() => Promise<unknown>} redraw From what the server has stored.
 * @property {(maxAge?: number) => Promise<void>} check
 * @property {() => Promise<void>} follow Keep redrawing for a while.
 */

const WAIT_SECONDS = 20;
// Other shops are checked, and join the product, a little after this one.
const LATER_LOOKS = [0.5, 1, 1.5, 2, 5, 10, 10];

/**
 * @param {number} tabId
 * @param {string} url
 * @param {string} heading
 * @param {AbortSignal} signal Ends the drawing, as when the shop is switched off.
 */
export async function showProduct(tabId, url, heading, signal) {
  const pairing = await load("pairing");
  if (!pairing) return;
  let drawn = "";
  let latest = 0;

  async function redraw() {
    const turn = ++latest;
    const product = await compare(url);
    if (!product) return;
    const { points } = await call("GET", "/v1/history", { query: { url } });
    // Drawing the same again would take the focus, or what is being typed.
    const fingerprint = JSON.stringify(product.offers.map((offer) => [offer.url, offer.status, offer.priced_at]));
    if (signal.aborted || turn !== latest || fingerprint === drawn) return;
    drawn = fingerprint;
    showOffers(product);
    showSaving(tabId, product);
    await Promise.all([showPrice(product, points, view), showAlerts(product), showSameProduct(product, view)]);
  }

  /** @param {number} [maxAge] */
  async function check(maxAge) {
    await call("GET", "/v1/price", {
      query: { url, wait: WAIT_SECONDS, ...(maxAge === undefined ? {} : { max_age: maxAge }) },
    });
    await redraw();
  }

  async function follow() {
    for (const seconds of LATER_LOOKS) {
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
      if (!signal.aborted) await redraw();
    }
  }

  /** @type {View} */
  const view = { tabId, url, heading, server: pairing.server, trusted: false, redraw, check, follow };
  const waiting = element("span", { className: "amount muted" }, "Checking the price…");
  fill(byId("message"));
  fill(byId("price"), element("h1", {}, heading), element("p", { className: "row headline" }, waiting));
  try {
    view.trusted = (await identify(pairing)).scopes.includes("trusted");
    await flush();
    await redraw();
    if (!signal.aborted) await check();
    await follow();
  } catch (error) {
    fill(waiting, "No price for now");
    // The queue's notice gives the same cause.
    if (!(error instanceof ApiError && error.message === (await load("trouble")))) throw error;
  }
}
