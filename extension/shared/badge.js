// The toolbar button: how much less a tab's product costs elsewhere, or that the server is in trouble.

import { money, shopName } from "./format.js";

/** @import {Product} from "./api.js" */

const [SAVING_COLOUR, TROUBLE_COLOUR] = ["#0b7448", "#935a00"];

/**
 * @param {number} tabId
 * @param {Product | null} product
 */
export async function showSaving(tabId, product) {
  if (!product?.cheapest || !product.saving || !Number(product.saving)) {
    // No text, unlike an empty one, lets the queue's warning show through.
    await chrome.action.setBadgeText({ tabId, text: /** @type {any} */ (null) });
    await chrome.action.setBadgeBackgroundColor({ tabId, color: TROUBLE_COLOUR });
    return chrome.action.setTitle({ tabId, title: "Pricewire" });
  }
  const percent = Math.floor((100 * Number(product.saving)) / Number(product.own.comparable_price));
  const title = `Pricewire: ${money(product.saving, product.currency)} less at ${shopName(product.cheapest.shop)}`;
  await chrome.action.setBadgeBackgroundColor({ tabId, color: SAVING_COLOUR });
  await chrome.action.setTitle({ tabId, title });
  await chrome.action.setBadgeText({ tabId, text: percent ? `-${percent}%` : "↓" });
}

/** @param {boolean} inTrouble */
export async function showTrouble(inTrouble) {
  await chrome.action.setBadgeBackgroundColor({ color: TROUBLE_COLOUR });
  await chrome.action.setBadgeText({ text: inTrouble ? "!" : "" });
}
