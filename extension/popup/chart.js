// The offer's last 90 days as a step chart. A price holds until the next point, and is dotted while sold out.

import { element } from "../shared/dom.js";
import { isSoldOut, money, when } from "../shared/format.js";

/** @import {Offer, Point} from "../shared/types.js" */

const LONGEST = 90 * 86_400_000;
const [WIDTH, HEIGHT, TOP, BOTTOM] = [300, 76, 6, 62];

/**
 * @param {Point[]} points
 * @param {Offer} offer
 */
export function chart(points, { currency, priced_at: pricedAt, usual_90d: usual }) {
  if (!points.length || !pricedAt) return null;
  const times = points.map(({ at }) => Date.parse(at));
  const last = Math.max(Date.parse(pricedAt), times[times.length - 1]);
  const start = Math.max(times[0], last - LONGEST);
  // The newest price gets some width, even when it is a second old.
  const end = Math.max(last, times[times.length - 1] + Math.max(1, (last - start) / 25));
  const spans = points
    .map((point, index) => ({ ...point, from: Math.max(times[index], start), to: times[index + 1] ?? end }))
    .filter((span) => span.price && span.to > start && (span.currency ?? currency) === currency)
    .map((span) => ({ ...span, price: Number(span.price) }));
  if (!spans.length) return null;
  const low = spans.reduce((least, { price }) => Math.min(least, price), Infinity);
  const high = spans.reduce((most, { price }) => Math.max(most, price), 0);
  if (low === high) {
    return element(
      "p",
      { className: "small muted" },
      `No other price since ${when(start)}. Changes will be charted here.`,
    );
  }

  const x = (/** @type {number} */ time) => (WIDTH * (time - start)) / (end - start);
  const y = (/** @type {number} */ price) => BOTTOM - ((BOTTOM - TOP) * (price - low)) / (high - low);
  const paths = { grid: `M0 ${TOP}H${WIDTH}M0 ${BOTTOM}H${WIDTH}`, area: "", "sold-out": "", line: "", now: "" };
  const tips = spans.map(({ from, to, price, availability }, index) => {
    const before = spans[index - 1]?.to === from ? spans[index - 1].price : price;
    const soldOut = isSoldOut(availability);
    paths[soldOut ? "sold-out" : "line"] += `M${x(from)} ${y(before)}V${y(price)}H${x(to)}`;
    if (!soldOut) paths.area += `M${x(from)} ${HEIGHT}V${y(price)}H${x(to)}V${HEIGHT}Z`;
    if (to === end) paths.now = `M${WIDTH} ${y(price)}h0.01`;
    const tip = shape("title", {}, `${money(price, currency)} from ${when(from)}${soldOut ? ", sold out" : ""}`);
    return shape("rect", { class: "span", x: x(from), width: x(to) - x(from), height: HEIGHT }, tip);
  });
  const label = `Price history since ${when(start)}: from ${money(low, currency)} to ${money(high, currency)}`;
  const drawing = shape(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
    ...Object.entries(paths).map(([name, d]) => shape("path", { class: name, d })),
    ...tips,
  );
  const labels = (/** @type {(string | null)[]} */ texts) => texts.map((text) => element("span", {}, text));
  return element(
    "figure",
    { className: "chart" },
    drawing,
    element("div", { className: "scale" }, ...labels([money(high, currency), money(low, currency)])),
    element("figcaption", {}, ...labels([when(start), usual && `Usually ${money(usual, currency)}`, when(last)])),
  );
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}
