// The only code that touches the network. It speaks to the paired server alone, and sends no cookie or referrer.

import { load } from "./store.js";

/** @import {Comparison} from "./types.js" */

const PATIENCE_SECONDS = 8;

export class ApiError extends Error {
  /**
   * @param {string} message In words for a person.
   * @param {number} status 0 if there was no answer.
   * @param {number} [index] Which event of a list was rejected.
   */
  constructor(message, status, index) {
    super(message);
    this.status = status;
    this.index = index;
  }
}

/**
 * @param {"GET" | "POST" | "DELETE"} method
 * @param {string} path
 * @param {{query?: Record<string, string | number>, body?: unknown, to?: {server: string, key: string}}} [options]
 * @returns {Promise<any>} The answer's JSON.
 */
export async function call(method, path, { query = {}, body, to } = {}) {
  const pairing = to ?? (await load("pairing"));
  if (!pairing) throw new ApiError("The extension is not paired with a server.", 0);
  const url = new URL(pairing.server + path);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, String(value));
  let response, text;
  try {
    response = await fetch(url, {
      method,
      headers: { Authorization: `Bearer ${pairing.key}`, ...(body ? { "Content-Type": "application/json" } : {}) },
      body: body ? JSON.stringify(body) : null,
      credentials: "omit",
      referrerPolicy: "no-referrer",
      redirect: "error",
      cache: "no-store",
      signal: AbortSignal.timeout((Number(query.wait ?? 0) + PATIENCE_SECONDS) * 1000),
    });
    text = await response.text();
  } catch {
    throw new ApiError(`No Pricewire server answers at ${url.host}.`, 0);
  }
  if (response.status === 204) return null;
  const answer = parsed(text);
  if (response.ok && answer) return answer;
  if (response.status === 401) throw new ApiError("The server does not know this key, or has revoked it.", 401);
  const cause = typeof answer?.detail === "string" ? `: ${answer.detail}` : "";
  throw new ApiError(`The server answered ${response.status}${cause}.`, response.status, answer?.index ?? undefined);
}

/** @param {string} text */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/**
 * What is stored of an offer's product, or null if the server has not heard of it. This counts as no view.
 * @param {string} url
 */
export async function compare(url) {
  try {
    /** @type {Comparison} */
    const comparison = await call("GET", "/v1/compare", { query: { url } });
    const own = comparison.offers.find((offer) => offer.url === comparison.url);
    return own ? { ...comparison, own } : null;
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  }
}

/** @typedef {NonNullable<Awaited<ReturnType<typeof compare>>>} Product */

/** @param {unknown} error */
export function reason(error) {
  return error instanceof Error ? error.message : String(error);
}
