// The shapes that the server sends, and those that the extension's parts pass to each other.

/**
 * @typedef {object} Reading
 * @property {string} url
 * @property {number} offer_id
 * @property {string} shop
 * @property {string | null} status Null until a check has finished.
 * @property {string | null} title
 * @property {string | null} price
 * @property {string | null} previous_price
 * @property {string | null} currency
 * @property {string | null} availability
 * @property {string | null} priced_at
 * @property {string | null} via
 * @property {boolean} stale
 */

/**
 * @typedef {object} Compared
 * @property {string | null} comparable_price
 * @property {string | null} usual_90d
 * @property {string | null} left_out Why it cannot be the cheapest.
 * @property {string | null} left_out_detail
 */

/** @typedef {Reading & Compared} Offer */

/**
 * @typedef {object} Comparison
 * @property {string} url The canonical URL of the offer that was asked about.
 * @property {string | null} currency
 * @property {Offer | null} cheapest
 * @property {string | null} saving
 * @property {Offer[]} offers
 */

/** @typedef {{at: string, price: string | null, currency: string | null, availability: string | null}} Point */

/**
 * @typedef {object} Alert
 * @property {number} id
 * @property {"offer" | "product" | "tag" | "shop"} scope
 * @property {string | null} url
 * @property {string | null} title
 * @property {string | null} currency
 * @property {string | null} below
 * @property {string | null} drop_by
 * @property {string | null} drop_percent
 * @property {number | null} lowest_in_days
 * @property {boolean} back_in_stock
 * @property {boolean} rise
 * @property {boolean} paused
 * @property {string | null} snoozed_until
 * @property {string[]} problems
 */

/** @typedef {{id: number, title: string, text: string, data: {url?: string}}} Notice */

/** @typedef {{type: "browse", url: string} | {type: "search", query: string, urls: string[]}} ShopEvent */

/** @typedef {{server: string, key: string, name: string, trusted: boolean}} Pairing */

/**
 * What a content script makes of its page. None of it leaves the browser before `privacy.js` has passed it.
 * @typedef {{url: string, heading: string} & (
 *   {kind: "product" | "other" | "private"} | {kind: "search", query: string, results: string[]}
 * )} Sighting
 */

export {};
