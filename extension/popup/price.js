// The price, its history, and what to do when the server cannot read the shop.

import { action, byId, element, fill, link } from "../shared/dom.js";
import { ago, isSoldOut, money, percent, STOCK } from "../shared/format.js";
import { sendPage } from "../shared/pages.js";
import { allowSending } from "../shared/shops.js";
import { load } from "../shared/store.js";
import { chart } from "./chart.js";

/** @import {Product} from "../shared/api.js" */
/** @import {Offer, Point} from "../shared/types.js" */
/** @import {View} from "./product.js" */

/** @type {Record<string, [string, string]>} */
const FAILURES = {
  blocked: ["This shop blocks your server.", ""],
  not_product: ["Your server sees no product here.", "It may be shown another page than you are."],
  gone: ["Your server finds this page gone.", "The shop may have dropped the product."],
  disallowed: ["This shop asks not to be read.", "Its robots.txt says so, and Pricewire keeps to that."],
  refused: ["This address is not public.", "Your server fetches only public ones, unless its admin allows more."],
  error: ["The last check failed.", "The shop did not answer properly. Try again in a while."],
};

/**
 * @param {Product} product
 * @param {Point[]} points
 * @param {View} view
 */
export async function showPrice({ own }, points, view) {
  const lack = own.status === null ? "Checking the price…" : "No price";
  const headline = element(
    "p",
    { className: "row headline" },
    element(
      "span",
      { className: own.price ? "amount" : "amount muted" },
      own.price ? money(own.price, own.currency) : lack,
    ),
    change(own),
    own.availability &&
      element("span", { className: `badge ${isSoldOut(own.availability) ? "bad" : "muted"}` }, STOCK[own.availability]),
  );
  const verb =
    own.via === "extension" ? "Sent from a browser" : own.status && own.status in FAILURES ? "Last read" : "Checked";
  const age = element(
    "p",
    { className: "row small muted" },
    element("span", { className: "grow" }, own.priced_at && `${verb} ${ago(own.priced_at)}`),
    own.status && element("button", { className: "quiet", onclick: action(() => view.check(0)) }, "Check now"),
    link(`${view.server}/offers/${own.offer_id}`, "Details"),
  );
  const title = element("h1", { dir: "auto" }, own.title || view.heading);
  fill(byId("price"), title, headline, age, await failure(own, view), chart(points, own));
}

/** @param {Offer} offer */
function change({ price, previous_price: previous, currency }) {
  const share = price && previous ? Number(price) / Number(previous) - 1 : 0;
  if (!share || !previous) return null;
  const title = `It was ${money(previous, currency)}`;
  return element(
    "span",
    { className: `badge ${share < 0 ? "good" : "bad"}`, title },
    `${share < 0 ? "↓" : "↑"} ${percent(Math.abs(share))}`,
  );
}

/**
 * @param {Offer} own
 * @param {View} view
 */
async function failure({ status }, view) {
  if (!status || !(status in FAILURES)) return null;
  const [what, why] = FAILURES[status];
  const notice = (/** @type {string} */ more) =>
    element("div", { className: "notice" }, element("p", {}, element("strong", {}, what), ` ${more}`));
  if (status !== "blocked") return notice(why);
  if (!view.trusted)
    return notice("With a key that its admin marks as trusted, you could send the price that you see.");

  const { origin } = new URL(view.url);
  const always = element("input", { type: "checkbox", checked: (await load("sendingShops")).includes(origin) });
  always.onchange = () => allowSending(origin, always.checked);
  const send = action(async () => {
    const { stale } = await sendPage(view.tabId, view.url);
    await view.redraw();
    if (stale) throw new Error("Sent, but not stored yet. A price that is far from the last one must be sent twice.");
  });
  const offer = notice("You can send it the product's part of this page. Everyone on your server will see that price.");
  offer.append(
    element("button", { className: "primary", onclick: send }, "Send this page"),
    element("label", { className: "row small" }, always, "Always do so when this shop blocks it"),
  );
  return offer;
}
