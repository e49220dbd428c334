// Setting an alert in one click, and removing it in another.

import { call } from "../shared/api.js";
import { action, byId, element, fill, link } from "../shared/dom.js";
import { isSoldOut, money } from "../shared/format.js";
import { wakeWorker } from "../shared/pairing.js";

/** @import {Product} from "../shared/api.js" */
/** @import {Alert} from "../shared/types.js" */

const MOST_LISTED = 8;

/** @param {Product} product */
export async function showAlerts(product) {
  const { url, own } = product;
  /** @type {{alerts: Alert[]}} */
  const { alerts } = await call("GET", "/v1/alerts", { query: { url } });
  const redraw = () => showAlerts(product);

  /** @param {object} condition */
  async function add(condition) {
    await call("POST", "/v1/alerts", { body: { url, currency: own.currency, ...condition } });
    await wakeWorker();
    await redraw();
  }

  /** @type {[string, object, (alert: Alert) => unknown][]} A label, its condition, and whether an alert has it. */
  const choices = [];
  if (isSoldOut(own.availability)) {
    choices.push(["Alert me when it is back", { back_in_stock: true }, (alert) => alert.back_in_stock]);
  } else if (own.price) {
    const coversAnyDrop = (/** @type {Alert} */ alert) => Number(alert.below) >= Number(own.price);
    choices.push(["Alert me if it drops", { below: own.price }, coversAnyDrop]);
    const label = alerts.some(coversAnyDrop) ? "Alert me if it drops 10%" : "By 10%";
    choices.push([label, { drop_percent: "10" }, (alert) => alert.drop_percent]);
  }
  const buttons = choices
    .filter(([, , isSet]) => !alerts.some((alert) => !alert.paused && isSet(alert)))
    .map(([label, condition], index) =>
      element(
        "button",
        { className: index || alerts.length ? "" : "primary", onclick: action(() => add(condition)) },
        label,
      ),
    );

  const amount = element("input", {
    type: "number",
    min: "0.01",
    step: "any",
    required: true,
    className: "grow",
    ariaLabel: "Target price",
  });
  amount.placeholder = own.currency ? `Price in ${own.currency}` : "Price";
  const anyShop = element("input", { type: "checkbox" });
  const form = element(
    "form",
    { className: "row", hidden: true },
    amount,
    element("label", { className: "row small" }, anyShop, "At any shop"),
    element("button", {}, "Set alert"),
  );
  form.onsubmit = action(() => add({ below: amount.value, any_shop: anyShop.checked }));
  const below = element("button", { ariaExpanded: "false" }, buttons.length ? "Below…" : "Alert me below…");
  below.onclick = () => {
    form.hidden = !form.hidden;
    below.ariaExpanded = String(!form.hidden);
    amount.focus();
  };

  const rows = alerts.map((alert) => row(alert, describe(alert, own.currency), redraw));
  const place = byId("alerts");
  if (place.querySelector("form:not([hidden], [aria-busy])")) return; // A target price is being typed.
  fill(place, element("ul", {}, ...rows), element("div", { className: "row choices" }, ...buttons, below), form);
}

/** For a tab that shows no product. */
export async function listAllAlerts() {
  /** @type {{alerts: Alert[]}} */
  const { alerts } = await call("GET", "/v1/alerts");
  const rows = alerts
    .slice(-MOST_LISTED)
    .reverse()
    .map((alert) => {
      const what = element(
        "span",
        {},
        link(alert.url, alert.title ?? alert.url),
        element("br", {}),
        describe(alert, null),
      );
      return row(alert, what, listAllAlerts);
    });
  const title = alerts.length > MOST_LISTED ? `The latest of your ${alerts.length} alerts` : "Your alerts";
  fill(byId("alerts"), ...(rows.length ? [element("h2", {}, title), element("ul", {}, ...rows)] : []));
}

/**
 * @param {Alert} alert
 * @param {Node | string} words
 * @param {() => Promise<void>} redraw
 */
function row(alert, words, redraw) {
  const remove = action(() => call("DELETE", `/v1/alerts/${alert.id}`).then(redraw));
  const silenced = alert.paused ? "Paused" : alert.snoozed_until && "Snoozed";
  const problems = alert.problems.map((problem) => element("p", { className: "small problem" }, problem));
  return element(
    "li",
    { className: "row" },
    element("span", { className: `badge ${silenced ? "muted" : "good"}` }, silenced || "Alert on"),
    element("span", { className: "grow clip" }, words, ...problems),
    element("button", { className: "quiet", onclick: remove }, "Remove"),
  );
}

/**
 * @param {Alert} alert
 * @param {string | null} offerCurrency
 */
function describe(alert, offerCurrency) {
  const currency = alert.currency ?? offerCurrency;
  const condition =
    (alert.below && `Below ${money(alert.below, currency)}`) ||
    (alert.drop_by && `Down by ${money(alert.drop_by, currency)}`) ||
    (alert.drop_percent && `Down by ${Number(alert.drop_percent)}%`) ||
    (alert.lowest_in_days && `Lowest in ${alert.lowest_in_days} days`) ||
    (alert.back_in_stock && "Back in stock") ||
    (alert.rise ? "Any rise" : "Any change");
  return (
    condition +
    { offer: "", product: " at any shop", tag: ", for a whole tag", shop: ", for a whole shop" }[alert.scope]
  );
}
