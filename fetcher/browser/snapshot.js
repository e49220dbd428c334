// Coaxes a price out of a page, and writes the page down with what only a browser knows of it.
(() => {
  const state = window[Symbol.for("pricewire")];
  if (!state) return;

  const CONSENT = /cookie|consent|gdpr|privacy|onetrust|didomi|usercentrics|\bcmp/i;
  const DECLINE = new RegExp(
    "reject|decline|refuse|deny|disagree|(necessary|essential|required)( cookies)? only|only (necessary|essential)|" +
      "without accepting|ablehnen|nur (notwendige|essenzielle|erforderliche)|sans accepter|rechazar|rifiuta|" +
      "recusar|rejeitar|weigeren|afwijzen|odrzuć|odmítnout|avvisa|afvis|отклонить|拒绝|拒絕|拒否|거부",
    "i",
  );
  const PRICE_HOLDER = "[class*=price i], [id*=price i], [data-price], [itemprop=price]";
  const UNSEEN = new Set(["script", "style", "template", "noscript", "meta", "link", "option", "optgroup", "svg", "br"]);
  const MOST_SCREENS = 12;
  const tried = new WeakSet();

  function inConsentDialog(button) {
    for (let box = button, depth = 0; box && box !== document.body && depth < 8; box = box.parentElement, depth++) {
      const text = box.textContent;
      if (CONSENT.test(`${box.id} ${box.getAttribute("class")}`) || (text.length < 2000 && CONSENT.test(text))) return true;
    }
    return false;
  }

  function declineConsent() {
    const button = [...document.querySelectorAll("button, [role=button], a[href='#'], a:not([href])")].find(
      (button) =>
        !tried.has(button) && button.textContent.length < 80 && DECLINE.test(button.textContent) &&
        !(button.form && button.type === "submit") && button.checkVisibility() && inConsentDialog(button),
    );
    if (!button) return false;
    tried.add(button);
    button.click();
    return true;
  }

  // Brings into view the places that wait to be seen before they get their price.
  async function visitLazyPrices() {
    const watched = [...state.lazy].filter((place) => place.matches(PRICE_HOLDER) || place.querySelector(PRICE_HOLDER));
    const first = document.querySelector(PRICE_HOLDER);
    const empty = first && !/\d/.test(first.textContent) && first.checkVisibility() ? [first] : [];
    const places = [...watched.slice(0, 3), ...empty].filter((place) => !tried.has(place));
    for (const place of places) {
      tried.add(place);
      place.scrollIntoView({ block: "center", behavior: "instant" });
      await state.frames();
    }
    return places.length > 0;
  }

  async function scrollThrough() {
    state.layOut();
    const page = document.scrollingElement ?? document.documentElement;
    const step = Math.max(innerHeight, page.scrollHeight / MOST_SCREENS);
    for (let screen = 0; screen <= MOST_SCREENS && screen * step < page.scrollHeight; screen++) {
      scrollTo({ top: screen * step, behavior: "instant" });
      await state.frames();
    }
    for (const place of [...state.lazy].filter((place) => place.localName !== "img").slice(0, MOST_SCREENS)) {
      place.scrollIntoView({ behavior: "instant" });
      await state.frames();
    }
  }

  function isHidden(element) {
    if (element.checkVisibility({ visibilityProperty: true })) return false;
    return getComputedStyle(element).display !== "contents";
  }

  let marked = false;
  function mark(element, name, holds) {
    if (holds || marked) element.toggleAttribute(name, holds);
  }

  function isStruck(element) {
    return getComputedStyle(element).textDecorationLine.includes("line-through");
  }

  // Whether it has no more than a price can be split into, which is far cheaper to tell than its text's length.
  function isSmall(element, depth = 0) {
    if (element.childElementCount > 5 || depth > 2) return false;
    for (let child = element.firstElementChild; child; child = child.nextElementSibling) {
      if (!isSmall(child, depth + 1)) return false;
    }
    return true;
  }

  // Such as the cents of a price. "412 views" beside a price is no part of it.
  const isWrittenFigure = (element) => state.written.has(element) && !/\p{L}{4}/u.test(element.textContent);

  // Marks hidden and struck-out elements, and collects the numbers that scripts wrote.
  function annotate(parent, written, findings) {
    for (let element = parent.firstElementChild; element; element = element.nextElementSibling) {
      if (element.localName === "option") element.toggleAttribute("selected", element.selected);
      if (element.type === "radio") element.toggleAttribute("checked", element.checked);
      if (UNSEEN.has(element.localName)) continue;
      // A page that hides all of itself behind a dialog is read beneath it.
      const hidden = isHidden(element) && !(findings.heading && element.contains(findings.heading));
      mark(element, "data-pw-hidden", hidden && !findings.beneath);
      if (hidden && !findings.beneath) continue;
      const text = isSmall(element) ? element.textContent : "";
      const numeric = text.length < 80 && /\p{Nd}/u.test(text);
      const scripted = written || state.written.has(element);
      if (numeric) mark(element, "data-pw-struck", isStruck(element));
      if (numeric && (scripted || [...element.children].some(isWrittenFigure))) {
        element.toggleAttribute("data-pw-written", true);
        if (findings.written.length < 500) findings.written.push(text);
      }
      if (element.shadowRoot) {
        findings.shadows = true;
        annotate(element.shadowRoot, true, findings);
      }
      annotate(element, scripted, findings);
    }
  }

  // A copy in which each open shadow tree stands in its host, with its slots filled.
  function flattened(node, inert) {
    const copy = inert.importNode(node, false);
    const assigned = node.localName === "slot" ? node.assignedNodes() : [];
    for (const child of assigned.length ? assigned : (node.shadowRoot ?? node).childNodes) {
      copy.appendChild(flattened(child, inert));
    }
    return copy;
  }

  // The frames that come from the page's own origin, each with its state.
  function ownFrames() {
    const frames = [...document.querySelectorAll("iframe")].filter((frame) => frame.contentDocument?.body?.firstChild);
    return frames.map((frame) => [frame, frame.contentWindow[Symbol.for("pricewire")]]).filter(([, inner]) => inner).slice(0, 10);
  }

  state.rest = async (milliseconds, scroll, layout) => {
    if (layout) state.layOut();
    const deadline = performance.now() + milliseconds;
    const settle = () => state.settle(deadline - performance.now());
    if (scroll) await scrollThrough();
    await settle();
    if (declineConsent()) await settle();
    if (await visitLazyPrices()) await settle();
    const frames = ownFrames().map(([, inner]) => inner.settle(deadline - performance.now()));
    // A frame that is removed meanwhile never answers.
    if (frames.length) await Promise.race([Promise.all(frames), state.pause(deadline - performance.now())]).then(settle);
  };

  function brokenScript() {
    const broken = ({ initiatorType, responseStatus: status, name }) =>
      initiatorType === "script" && (status >= 500 || status === 429) && name.startsWith(`${location.origin}/`);
    return performance.getEntriesByType("resource").find(broken)?.name ?? null;
  }

  function snapshot(limit) {
    const headings = [...document.querySelectorAll("h1")];
    const heading = headings.some((heading) => !isHidden(heading)) ? null : headings[0];
    const findings = { written: [], shadows: false, heading, beneath: !!heading && isHidden(heading.parentElement) };
    if (document.body) annotate(document.body, false, findings);
    marked = true;
    for (const [frame, inner] of ownFrames()) {
      const [notes, ...lines] = inner.snapshot(limit).split("\n");
      frame.setAttribute("data-pw-frame", lines.join("\n"));
      findings.written.push(...JSON.parse(notes || '{"written": []}').written);
      inner.failed.forEach((status, url) => state.failed.set(url, status));
    }
    const { used } = top[Symbol.for("pricewire")];
    const root = document.documentElement;
    root.toggleAttribute("data-pw-rendered", true);
    const html = (findings.shadows ? flattened(root, document.implementation.createHTMLDocument()) : root).outerHTML;
    // One string crosses to Python much faster than an object does.
    const notes = JSON.stringify({
      written: findings.written,
      restless: state.restless,
      broken_script: brokenScript(),
      failed: Object.fromEntries([...state.failed].slice(0, 100)),
      unanswered: state.unanswered().slice(0, 100),
      scripts: state.scripts(),
      inspected: [...used.inspected],
      unread: [...used.unread.values()].map((body) => body.slice(0, 10_000).toWellFormed()),
      headers_read: [...used.headers].slice(0, 50),
      channel: used.channel,
      reads_clock: used.clock,
      dates: [...used.dates],
      decoded: [...used.decoded].map((text) => text.toWellFormed()),
      next_turn: used.turn,
    });
    return html.length > limit ? "" : `${notes}\n<!doctype html>${html}`.toWellFormed();
  }
  state.snapshot = (limit) => state.peek(() => snapshot(limit));
})();
