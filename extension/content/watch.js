// Notices each page that the person comes to, with or without a page load, and reports it once. It reads no page
// until the service worker has allowed its address, and it changes nothing in any.

/** @type {(() => void) | undefined} */
var lookAgain;

if (lookAgain) lookAgain();
else if (document instanceof HTMLDocument) {
  const PAUSE = 300;
  // A single-page shop changes its address first, and shows the old page until the new one has loaded.
  const LONGEST_REDRAW = 3000;
  const LONGEST_LOAD = 30_000;
  const VARIANT_CONTROLS =
    "select, input[type=radio], [role=radio], [role=option], [class*=swatch i], [class*=variant i]";

  /** @type {{address: string, since: number, allowed: boolean, told?: boolean, done?: boolean, left: string | null} | undefined} */
  let visit;
  let lastLook = "";
  let isDue = false;

  // An anchor such as `#reviews` is no other page.
  const currentAddress = () => (/[/=!]/.test(location.hash) ? location.href : location.href.split("#")[0]);
  /** @param {string} address */
  const pathOf = (address) => address.split("?")[0];

  async function look() {
    const address = currentAddress();
    if (address !== visit?.address) {
      const isVariant = visit && pathOf(visit.address) === pathOf(address) && lastLook.startsWith("product");
      const allowed = await chrome.runtime.sendMessage({ type: "arrived", url: address });
      visit = { address, since: Date.now(), allowed, left: isVariant ? null : lastLook };
    }
    const age = Date.now() - visit.since;
    if (!visit.allowed || visit.done || age > LONGEST_LOAD || address !== currentAddress()) return;
    const sighting = sight();
    lastLook = `${sighting.kind} ${sighting.heading} ${sighting.kind === "search" ? sighting.results : ""}`;
    const lacksResults = sighting.kind === "search" && !sighting.results.length;
    if ((lastLook === visit.left || lacksResults) && age < LONGEST_REDRAW) return lookSoon();
    if ((sighting.kind !== "product" && sighting.kind !== "search") || (lacksResults && visit.told)) return;
    visit.told = true;
    visit.done = !lacksResults;
    await chrome.runtime.sendMessage({ type: "sighted", sighting });
  }

  let looking = Promise.resolve();

  function lookSoon(pause = PAUSE) {
    // A page that the browser loads ahead of a click has not been seen by anyone.
    if (isDue || Reflect.get(document, "prerendering")) return;
    isDue = true;
    setTimeout(() => {
      isDue = false;
      // Messages fail for good once the extension has been updated or removed.
      looking = looking.then(look).catch(() => void (chrome.runtime?.id || changes.disconnect()));
    }, pause);
  }

  /** @param {Event} event */
  function noticeVariant({ target, isTrusted }) {
    if (!isTrusted || !visit || !lastLook.startsWith("product")) return;
    if (!(target instanceof Element && target.closest(VARIANT_CONTROLS))) return;
    visit = { ...visit, since: Date.now(), done: false, left: null };
    lookSoon();
  }

  lookAgain = () => {
    if (!visit?.allowed) visit = undefined;
    lookSoon(0);
  };

  // A page that never rests must not be read three times a second.
  const changes = new MutationObserver(() =>
    lookSoon(visit && Date.now() - visit.since > LONGEST_REDRAW ? 3 * PAUSE : PAUSE),
  );
  changes.observe(document, { childList: true, subtree: true, characterData: true });
  globalThis.navigation?.addEventListener("currententrychange", () => lookSoon());
  for (const type of ["popstate", "hashchange", "click"]) addEventListener(type, () => lookSoon(), true);
  addEventListener("change", noticeVariant, true);
  addEventListener(
    "click",
    (event) => event.target instanceof Element && !event.target.closest("select, a") && noticeVariant(event),
    true,
  );
  document.addEventListener("prerenderingchange", () => lookSoon());
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted) return;
    [visit, lastLook] = [undefined, ""];
    lookSoon();
  });

  chrome.runtime.onMessage.addListener(({ type }, _sender, respond) => {
    const sighting = sight();
    respond(type === "excerpt" ? { sighting, html: sighting.kind === "private" ? null : excerpt() } : sighting);
  });
  lookSoon(0);
}
