// Laying a page out and painting it is half the cost of a render, so that is put off until something needs it.
// Chromium itself lays out whatever a script measures in a `content-visibility: hidden` body. The rest is here.
(() => {
  const state = window[Symbol.for("pricewire")];
  if (!state) return;
  if (window !== top) return Object.assign(state, { layOut() {}, peek: (look) => look() });

  const lock = new CSSStyleSheet();
  lock.replaceSync("body { content-visibility: hidden !important }");
  document.adoptedStyleSheets = [lock];
  let wanted = false;
  let peeking = false;

  state.layOut = () => {
    if (!peeking) lock.disabled = wanted = true;
  };

  // Runs `look` on the page as it would be shown. No frame is drawn meanwhile.
  state.peek = (look) => {
    lock.disabled = peeking = true;
    try {
      return look();
    } finally {
      peeking = false;
      lock.disabled = wanted;
    }
  };

  const afterLayOut = (native) => new Proxy(native, { apply: (call, self, args) => (state.layOut(), call.apply(self, args)) });
  for (const [owner, name] of [
    [IntersectionObserver, "observe"],
    [ResizeObserver, "observe"],
    [Element, "checkVisibility"],
    [Element, "scrollIntoView"],
    [Element, "animate"],
    [Document, "elementFromPoint"],
  ]) {
    owner.prototype[name] = afterLayOut(owner.prototype[name]);
  }
  const { get } = Object.getOwnPropertyDescriptor(HTMLElement.prototype, "innerText");
  Object.defineProperty(HTMLElement.prototype, "innerText", { get: afterLayOut(get) });
})();
