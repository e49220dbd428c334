// "Same product as…": join this offer to a suggested one, one seen lately, or a pasted link. And undo that.

import { call } from "../shared/api.js";
import { action, byId, element, fill, link } from "../shared/dom.js";
import { shopName } from "../shared/format.js";
import { publicUrl } from "../shared/privacy.js";
import { recentProducts } from "../shared/recent.js";

/** @import {Product} from "../shared/api.js" */
/** @import {Reading} from "../shared/types.js" */
/** @import {View} from "./product.js" */

const MOST_CHOICES = 4;

/**
 * @param {Product} product
 * @param {View} view
 */
export async function showSameProduct({ url, offers }, view) {
  /** @type {{suggestions: {offer: Reading, other: Reading}[]}} */
  const { suggestions } = await call("GET", "/v1/products/suggestions", { query: { url, limit: MOST_CHOICES } });
  const suggested = suggestions.flatMap(({ offer, other }) => [offer, other]);
  const seen = (await recentProducts()).filter((other) => new URL(other.url).host !== new URL(url).host);
  const passed = new Set([view.url, ...offers.map((offer) => offer.url)]);
  const choices = [...suggested, ...seen].filter((other) => !passed.has(other.url) && passed.add(other.url));
  const details = element("details", {}, element("summary", {}, "Same product as…"));

  /**
   * @param {string} path
   * @param {object} body
   */
  async function decide(path, body) {
    await call("POST", path, { body });
    for (const open of document.querySelectorAll("details")) open.open = false;
    await view.redraw();
  }

  /** @param {string} other */
  async function merge(other) {
    const cleaned = publicUrl(other);
    if (!cleaned) throw new Error("That is not a product's address.");
    await decide("/v1/products/merge", { urls: [url, cleaned] });
    action(view.follow)();
  }

  const rows = choices
    .slice(0, MOST_CHOICES)
    .map((other) =>
      element(
        "li",
        { className: "row" },
        element(
          "span",
          { className: "grow clip" },
          link(other.url, other.title || other.url),
          element("br", {}),
          element("span", { className: "small muted" }, shopName(new URL(other.url).host)),
        ),
        element("button", { onclick: action(() => merge(other.url)) }, "Same"),
      ),
    );
  const pasted = element("input", {
    type: "url",
    required: true,
    className: "grow",
    placeholder: "Its link at another shop",
  });
  pasted.ariaLabel = pasted.placeholder;
  const split = action(() => decide("/v1/products/split", { url }));
  details.append(
    element("ul", {}, ...rows),
    element(
      "form",
      { className: "row", onsubmit: action(() => merge(pasted.value)) },
      pasted,
      element("button", {}, "Join"),
    ),
  );
  if (offers.length > 1)
    details.append(element("button", { className: "quiet", onclick: split }, "This is not the same as those above"));
  details.ontoggle = () => details.open && details.scrollIntoView({ block: "nearest" });
  if (!byId("same").querySelector("details[open]")) fill(byId("same"), details);
}
