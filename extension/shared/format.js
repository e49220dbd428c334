// Prices, times and counts in words, in the browser's locale.

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const SECONDS_IN = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

/**
 * @param {string | number} amount A decimal string keeps all its digits.
 * @param {string | null} currency
 */
export function money(amount, currency) {
  const decimals = String(amount).split(".")[1]?.replace(/0+$/, "").length ?? 0;
  /** @type {Intl.NumberFormatOptions} */
  const style =
    currency && /^[A-Z]{3}$/.test(currency) ? { style: "currency", currency } : { minimumFractionDigits: 2 };
  const usual = new Intl.NumberFormat(undefined, style).resolvedOptions().maximumFractionDigits ?? 2;
  const format = new Intl.NumberFormat(undefined, {
    ...style,
    maximumFractionDigits: Math.max(usual, Math.min(decimals, 6)),
  });
  return format.format(/** @type {Intl.StringNumericLiteral} */ (String(amount)));
}

/** @param {number} share */
export function percent(share) {
  return new Intl.NumberFormat(undefined, { style: "percent", maximumFractionDigits: share < 0.01 ? 1 : 0 }).format(
    share,
  );
}

/** @param {string} time */
export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, length] = SECONDS_IN.find(([, length]) => seconds >= length) ?? [];
  return unit && length ? new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit) : "just now";
}

/** @param {number} time The time of day if it is today, and otherwise the date. */
export function when(time) {
  const [date, today] = [new Date(time), new Date()];
  if (date.toDateString() === today.toDateString()) return date.toLocaleTimeString(undefined, { timeStyle: "short" });
  const year = date.getFullYear() === today.getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString(undefined, { day: "numeric", month: "short", year });
}

/** @param {string} host */
export function shopName(host) {
  return host.replace(/^www\./, "");
}

/** @param {string | null} availability */
export function isSoldOut(availability) {
  return availability === "out_of_stock" || availability === "discontinued";
}

/** @type {Record<string, string>} */
export const STOCK = {
  in_stock: "In stock",
  out_of_stock: "Sold out",
  preorder: "Pre-order",
  backorder: "On back order",
  discontinued: "Discontinued",
};
