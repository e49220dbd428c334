// The options page: pairing, and the list of shops.

import { reason } from "../shared/api.js";
import { action, byId, element, fill, input, link } from "../shared/dom.js";
import { identify, isThisMachine, pair, unpair } from "../shared/pairing.js";
import { webUrl } from "../shared/privacy.js";
import { keepQueueNotice } from "../shared/queue_notice.js";
import { allowSending, isOnEverywhere, shopsOn, switchOff, switchOn } from "../shared/shops.js";
import { load, onChange } from "../shared/store.js";

/**
 * @param {string} words
 * @param {"good" | "bad" | "muted"} tone
 */
function showState(words, tone) {
  fill(byId("state"), element("span", { className: `badge ${tone}` }, words));
}

async function showPairing() {
  const pairing = await load("pairing");
  byId("paired").hidden = !pairing;
  byId("pair").hidden = Boolean(pairing);
  fill(byId("remark"));
  if (!pairing) return showState("Not paired", "muted");
  const about = `With the key “${pairing.name}”${pairing.trusted ? ", which is trusted to send pages" : ""}`;
  fill(
    byId("pairing"),
    link(pairing.server, pairing.server),
    element("br", {}),
    element("span", { className: "muted" }, about),
  );
  input("server").value = pairing.server;
  const server = new URL(pairing.server);
  if (server.protocol === "http:" && !isThisMachine(server)) {
    fill(byId("remark"), "This address is not https, so others on the network can read your key and what you view.");
  }
  try {
    await identify(pairing);
    showState("Connected", "good");
  } catch (error) {
    showState("Not connected", "bad");
    fill(byId("error"), reason(error));
    // A new key for the same server keeps the queue, which unpairing would drop.
    byId("pair").hidden = false;
  }
}

async function showShops() {
  const [on, sending, everywhere, pairing] = await Promise.all([
    shopsOn(),
    load("sendingShops"),
    isOnEverywhere(),
    load("pairing"),
  ]);
  const rows = [...new Set([...on, ...(everywhere ? sending : [])])].map((origin) => {
    const sends = element("input", { type: "checkbox", checked: sending.includes(origin) });
    sends.onchange = () => allowSending(origin, sends.checked);
    const off = action(() => switchOff(origin), "shop-error");
    return element(
      "li",
      { className: "row" },
      element("span", { className: "grow" }, origin.replace("https://", "")),
      pairing?.trusted && element("label", { className: "row muted" }, sends, "Send pages when blocked"),
      !everywhere && element("button", { className: "quiet", onclick: off }, "Switch off"),
    );
  });
  fill(byId("shops"), ...rows);
  input("all").checked = everywhere;
}

byId("pair").onsubmit = action(async () => {
  const { exchanged } = await pair(input("server").value, input("key").value);
  input("key").value = "";
  await showPairing();
  if (exchanged)
    byId("remark").append("That was an admin's key. It made a limited key for this browser, and was not kept.");
});

byId("unpair").onclick = action(() => unpair().then(showPairing));

byId("add").onsubmit = action(async () => {
  const typed = input("shop").value.trim();
  const url = webUrl(typed.includes("://") ? typed : `https://${typed}`);
  if (!url || /[*%]/.test(url.host)) throw new Error("That is not a shop's address. It looks like www.shop.example.");
  if (await switchOn(url.origin)) input("shop").value = "";
  await showShops();
}, "shop-error");

input("all").onchange = action(
  () => (input("all").checked ? switchOn(null) : switchOff(null)).then(showShops),
  "shop-error",
);

onChange(["trouble"], async () => (await load("pairing")) && action(showPairing)());
onChange(["pairing", "shops", "allShops"], showShops);
chrome.permissions.onAdded.addListener(showShops);
chrome.permissions.onRemoved.addListener(showShops);
keepQueueNotice(byId("queue"), showPairing);
showPairing();
showShops();
