// Scrolls a page and presses its "load more" or "next" until no more links come. It gives back the states of the page
// that hold them all, and the addresses that the page tried to go to.
async ({ buttons, more, next, mostSteps, milliseconds }) => {
  const later = window.setTimeout;
  const pause = (ms) => new Promise((resolve) => later(resolve, ms));
  const now = () => performance.now();
  const deadline = now() + milliseconds;
  const MOST_SCREENS = 10;
  const MOST_CHARACTERS = 20e6;
  const REACTION = 200; // How long a page may take to begin its answer to a press or a scroll.
  const CHANGES_THINGS = /cart|basket|checkout|buy|purchase|(?<![a-z])order|payment|subscri|wizard|signup|delete/i;
  const NO_LIST = /carousel|slide|swiper|slick|gallery|lightbox|(?<![a-z])step|calendar|datepicker|survey|quiz/i;
  const [isMore, isNext] = [more, next].map((label) => new RegExp(`^\\P{L}*(?:${label})\\P{L}*$`, "iu"));

  // Whatever a button turns out to do, no form is sent and the page is not left.
  const destinations = new Set();
  addEventListener("submit", (event) => (event.preventDefault(), event.stopImmediatePropagation()), true);
  HTMLFormElement.prototype.submit = HTMLFormElement.prototype.requestSubmit = () => {};
  window.open = () => null;
  window.navigation?.addEventListener("navigate", (event) => {
    if (event.destination.sameDocument) return;
    if (!event.formData) destinations.add(event.destination.url);
    event.preventDefault();
  });

  let pending = 0;
  let actedAt = -Infinity;
  let changedAt = 0;
  function begin() {
    let ended = false;
    pending++;
    const end = () => {
      if (!ended) (ended = true), pending--, (changedAt = now());
    };
    later(end, 8000);
    return end;
  }
  const { fetch } = window;
  window.fetch = (...args) => {
    const [end, reply] = [begin(), fetch(...args)];
    reply.then(end, end);
    return reply;
  };
  const { send } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.send = function (body) {
    this.addEventListener("loadend", begin());
    return send.call(this, body);
  };
  window.setTimeout = (callback, delay, ...args) => {
    const answersUs = now() < Math.max(actedAt + REACTION, Math.min(changedAt + 50, actedAt + 2000));
    if (answersUs && delay <= 2500) later(begin(), delay);
    return later(callback, delay, ...args);
  };

  async function comeToRest() {
    actedAt = now();
    while (now() < deadline && (pending || now() < Math.max(actedAt, changedAt) + REACTION)) {
      if (now() > actedAt + 8000) return;
      await pause(20);
    }
  }

  const states = [];
  const seen = new Set();
  let latest = { links: [] };
  // Says whether the page has new links, and keeps its former state if that had links which are gone now.
  function takeStock() {
    const links = new Set([...document.links].map((link) => link.href));
    const room = states.reduce((left, [, html]) => left - html.length, MOST_CHARACTERS) > 0;
    if (room && latest.links.some((link) => !links.has(link))) states.push(latest.state);
    latest = { links: [...links], state: [location.href, document.documentElement.outerHTML.toWellFormed()] };
    const before = seen.size;
    for (const link of links) seen.add(link);
    return room && seen.size > before;
  }

  let scrolledTo = 0;
  async function scroll() {
    const height = document.scrollingElement?.scrollHeight ?? 0;
    const step = Math.max(innerHeight, (height - scrolledTo) / MOST_SCREENS);
    for (let top = Math.min(scrolledTo, height - innerHeight - 1); top < height; top += step) {
      scrollTo({ top, behavior: "instant" });
      await pause(35);
    }
    scrolledTo = height;
    // A list may scroll within a box of its own, and a short page does not scroll at all.
    for (let box = document.querySelector("main, body"), list = [...document.links].at(-1); list && list !== box; ) {
      if ((list = list.parentElement)) list.scrollTop = list.scrollHeight;
    }
    dispatchEvent(new Event("scroll"));
    await comeToRest();
  }

  function names(element, levels) {
    if (!element || element === document.body || !levels) return "";
    const own = ["id", "class", "name", "formaction", "data-action"].map((name) => element.getAttribute(name));
    return `${own.join(" ")} ${names(element.parentElement, levels - 1)}`;
  }

  const spent = new WeakSet();
  function mayPress(button) {
    const labels = [button.textContent, button.value, button.getAttribute("aria-label")].map((label) =>
      String(label ?? "").replace(/\s+/g, " ").trim());
    const label = labels.find((text) => /\p{L}/u.test(text)) ?? "";
    if (label.length > 60 || spent.has(button) || button.disabled || !button.checkVisibility()) return false;
    if (button.form && button.type !== "button") return false;
    if (CHANGES_THINGS.test(`${names(button, 2)} ${labels} ${button.getAttribute("onclick")}`)) return false;
    if (button.closest("a[href]:not([href^='#'], [href^='javascript:'])")) return false;
    if (isMore.test(label)) return true;
    // "Next" also leads through check-outs, questionnaires and picture galleries.
    const around = names(button, 5);
    if (!isNext.test(label) || button.closest("form, dialog, [role=dialog]")) return false;
    return !NO_LIST.test(around) && !CHANGES_THINGS.test(around) && !/\/(cart|basket|checkout)\b/i.test(location.pathname);
  }

  takeStock();
  for (let step = 0, fruitless = 0; step < mostSteps && fruitless < 3 && now() < deadline; step++) {
    await scroll();
    if (takeStock()) continue;
    const button = [...document.querySelectorAll(buttons)].findLast(mayPress);
    if (!button) break;
    actedAt = now();
    button.click();
    await comeToRest();
    if (takeStock()) fruitless = 0;
    else spent.add(button), fruitless++;
  }
  return JSON.stringify({ states: [...states, latest.state], destinations: [...destinations] });
}
