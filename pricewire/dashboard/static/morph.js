// Makes an element like a newer copy of itself, in place, so that focus, scrolling and half-typed text stay.

const VIEWERS_OWN = new Set(["open", "aria-busy"]);
const calm = matchMedia("(prefers-reduced-motion: reduce)");

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep") || old.isEqualNode(fresh)) return;
  if (old.dataset.flash !== fresh.dataset.flash && !calm.matches) {
    old.animate({ backgroundColor: ["rgb(240 184 85 / 45%)", "transparent"] }, 2000);
  }
  morphAttributes(old, fresh);
  morphChildren(old, fresh);
}

function morphAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !VIEWERS_OWN.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function morphChildren(old, fresh) {
  // A node is matched with the first of the same tag and id, or for a form the same action, that is still free.
  const free = new Map();
  for (const node of old.childNodes) free.set(keyOf(node), [...(free.get(keyOf(node)) ?? []), node]);
  const wanted = [...fresh.childNodes].map((node) => {
    const match = free.get(keyOf(node))?.shift();
    if (match) morph(match, node);
    return match ?? node;
  });
  for (const node of [...free.values()].flat()) node.remove();
  // Text is put in last, since moving an element would take the focus from it.
  const elements = wanted.filter((node) => node.nodeType === Node.ELEMENT_NODE);
  elements.forEach((element, index) => {
    // The element with the focus stays, and those in its way move behind it.
    while (old.children[index] !== element && element.parentNode === old && element.contains(document.activeElement)) {
      element.after(old.children[index]);
    }
    if (old.children[index] !== element) old.insertBefore(element, old.children[index] ?? null);
  });
  wanted.reduceRight((next, node) => {
    if (node.nodeType !== Node.ELEMENT_NODE && (node.parentNode !== old || node.nextSibling !== next)) {
      old.insertBefore(node, next);
    }
    return node;
  }, null);
}

function keyOf(node) {
  const names = ["id", "action", "name"].map((name) => node.getAttribute?.(name) ?? "");
  // A form's hidden fields say what it acts on, and a form about something else is another form.
  const hidden = node.nodeName === "FORM" ? node.querySelectorAll("input[type=hidden]:not([name=paused])") : [];
  names.push(...[...hidden].map((field) => field.getAttribute("value")));
  return [node.nodeName, ...names].join(" ");
}
