// The same product at other shops.

import { byId, element, fill, link } from "../shared/dom.js";
import { ago, isSoldOut, money, shopName, STOCK } from "../shared/format.js";

/** @import {Product} from "../shared/api.js" */
/** @import {Offer} from "../shared/types.js" */

/**
 * Labels for the reasons to leave an offer out that its row does not show otherwise.
 * @type {Record<string, string>}
 */
const LEFT_OUT = {
  gone: "Gone",
  failing: "Check failed",
  outdated: "Old price",
  no_currency: "Unknown currency",
  no_rate: "No exchange rate",
};

/** @param {Product} product */
export function showOffers(product) {
  const others = product.offers.filter((offer) => offer !== product.own);
  if (!others.length) return void fill(byId("offers"));
  const isCheapestHere = product.cheapest?.url === product.url && others.some((offer) => !offer.left_out);
  fill(
    byId("offers"),
    element(
      "div",
      { className: "row" },
      element("h2", { className: "grow" }, "Other shops"),
      isCheapestHere && element("span", { className: "badge good" }, "Cheapest here"),
    ),
    element("ul", {}, ...others.map((offer) => row(offer, product))),
  );
}

/**
 * @param {Offer} offer
 * @param {Product} product
 */
function row(offer, { cheapest, saving, currency }) {
  const isOld = offer.priced_at && Date.now() - Date.parse(offer.priced_at) > 3_600_000;
  const lack = offer.status === null ? "Checking…" : "No price";
  const leftOut = offer.left_out && LEFT_OUT[offer.left_out];
  return element(
    "li",
    { className: "row", title: offer.title ?? "" },
    element("span", { className: "grow clip" }, link(offer.url, shopName(offer.shop))),
    isOld && offer.priced_at && element("span", { className: "small muted" }, ago(offer.priced_at)),
    leftOut &&
      element("span", { className: "badge muted", title: `Not compared: ${offer.left_out_detail}` }, leftOut),
    offer.availability !== "in_stock" &&
      offer.availability &&
      element(
        "span",
        { className: `badge ${isSoldOut(offer.availability) ? "bad" : "muted"}` },
        STOCK[offer.availability],
      ),
    offer.url === cheapest?.url &&
      saving &&
      Number(saving) > 0 &&
      element("span", { className: "badge good" }, `Save ${money(saving, currency)}`),
    element(
      "span",
      { className: offer.price && !leftOut ? "amount" : "muted" },
      offer.price ? money(offer.price, offer.currency) : lack,
    ),
  );
}
