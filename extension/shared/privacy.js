// What may leave the browser. Every address and search passes here first. When in doubt, it stays.

import { ALWAYS_PRIVATE, FILLERS, PRIVATE_NAMES } from "./private_words.js";

/** @import {ShopEvent, Sighting} from "./types.js" */

const MOST_RESULTS = 10;
const LONGEST_URL = 2600;
const LONGEST_QUERY = 200;
const [privateNames, alwaysPrivate, fillers] = [PRIVATE_NAMES, ALWAYS_PRIVATE, FILLERS].map(
  (list) => new Set(words(list)),
);
// Shops with a single script name the page in its query: `index.php?route=checkout/cart`.
const ROUTING_PARAMETER =
  /^(route|rt|r|controller|action|act|page|main_page|pagename|view|dispatch|module|cl|do|step)$/i;
const PERSONAL_PARAMETER = new RegExp(
  "token|sess|secret|passw|pwd|auth(?!or)|csrf|xsrf|nonce|signature|jwt|e-?mail|address|postcode|postal|coupon|" +
    "(?<!^i|head|ear|smart|micro)phone(?![-_]?(model|type|brand|case))|" +
    "voucher|(user|customer|member|client|visitor|first|last)[-_]?(id|name)|api[-_]?key|clid$|^(utm|mc)_|" +
    "^(\\w{0,3}sid|uid|user|customer|otp|sig|zip|zipcode|tel|_ga|_gl|form_key)$",
  "i",
);
const DOMAIN = /[^.]+(\.(co|com|org|net))?\.[^.]+$/;
const EMAIL = /[^\s@/]+@[^\s@/]+\.\p{L}{2,}/u;
// Longer than any barcode.
const CARD_NUMBER = /(\d[ -]?){15}/;

/**
 * The text as an http(s) URL, or null.
 * @param {unknown} text
 */
export function webUrl(text) {
  try {
    const url = new URL(String(text));
    return ["http:", "https:"].includes(url.protocol) ? url : null;
  } catch {
    return null;
  }
}

/**
 * Whether an address is that of a cart, a checkout or an account page.
 * @param {URL} url
 */
export function isPrivate(url) {
  const [route, ...routeQuery] = url.hash.slice(1).split("?");
  const parameters = [...url.searchParams, ...new URLSearchParams(routeQuery.join("&"))];
  const paths = [
    url.pathname,
    route,
    ...parameters.filter(([name]) => ROUTING_PARAMETER.test(name)).map(([, to]) => to),
  ];
  return (
    url.hostname.replace(DOMAIN, "").split(".").some(isPrivateName) ||
    // Amazon's checkout. At other shops, `buy` is in the addresses of products.
    url.pathname.startsWith("/gp/buy/") ||
    paths.flatMap((path) => decoded(path).split(/[/.;]/)).some(isPrivateName) ||
    parameters.some(([name]) => /cart|basket|checkout|^order[-_]?(id|no|number)/i.test(name))
  );
}

/**
 * The address without whatever may identify a person, or null if it must not be sent at all.
 * @param {unknown} text
 */
export function publicUrl(text) {
  const url = webUrl(text);
  if (!url || isPrivate(url) || EMAIL.test(decoded(url.pathname))) return null;
  const path = url.pathname.replace(/;\w*sess\w*=[^/]*/gi, "");
  const query = impersonal(url.search.slice(1));
  const fragment = url.hash.slice(1).split(":~:")[0].split("?").map(impersonal).filter(Boolean).join("?");
  const cleaned = url.origin + path + (query && `?${query}`) + (fragment && `#${fragment}`);
  return cleaned.length <= LONGEST_URL ? cleaned : null;
}

/**
 * The address of a page that may be spoken of, or null.
 * @param {Sighting} sighting
 * @param {string} origin Where the browser says that it came from. A page may speak of its own shop only.
 */
export function sightedUrl(sighting, origin) {
  // A search for "basket" may well be headed by that word.
  const isHeadedPrivate = sighting.kind !== "search" && isPrivateName(String(sighting.heading));
  return sighting.kind === "private" || isHeadedPrivate ? null : ownUrl(sighting.url, origin);
}

/**
 * The event to post for a sighting, if any.
 * @param {Sighting} sighting
 * @param {string} origin
 * @returns {ShopEvent | null}
 */
export function eventFor(sighting, origin) {
  const url = sightedUrl(sighting, origin);
  if (url && sighting.kind === "product") return { type: "browse", url };
  if (!url || sighting.kind !== "search" || !Array.isArray(sighting.results)) return null;
  const query = String(sighting.query)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  if (!query || query.length > LONGEST_QUERY || EMAIL.test(query) || CARD_NUMBER.test(query)) return null;
  const urls = new Set(sighting.results.flatMap((result) => ownUrl(result, origin) ?? []));
  return { type: "search", query, urls: [...urls].slice(0, MOST_RESULTS) };
}

/**
 * @param {unknown} text
 * @param {string} origin
 */
function ownUrl(text, origin) {
  return webUrl(text)?.origin === origin ? publicUrl(text) : null;
}

/** @param {string} query */
function impersonal(query) {
  const isPersonal = (/** @type {string} */ pair) =>
    EMAIL.test(decoded(pair)) || (pair.includes("=") && PERSONAL_PARAMETER.test(decoded(pair.split("=")[0])));
  return query
    .split("&")
    .filter((pair) => pair && !isPersonal(pair))
    .join("&");
}

/** @param {string} name One step of a path, or a heading. */
function isPrivateName(name) {
  const all = words(name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2"));
  const telling = all.filter((word) => !fillers.has(word));
  return (
    all.some((word, index) => alwaysPrivate.has(word) || alwaysPrivate.has(word + all[index + 1])) ||
    privateNames.has(all.join("")) ||
    (telling.length > 0 && telling.every((word) => privateNames.has(word)))
  );
}

/** @param {string} text */
function words(text) {
  return (
    text
      .toLowerCase()
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .match(/\p{L}+/gu) ?? []
  );
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
