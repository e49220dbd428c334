// Runs before a page's own scripts. It follows the requests and timers that may yet change the price, so that a
// quiet page is read at once, a late price is waited for, and a page that polls for ever is not.
(() => {
  try {
    top.document;
  } catch {
    return; // Another site's frame.
  }
  // The getters as they are before inputs.js watches the page's own use of them.
  const statusOf = (Answer) => Object.getOwnPropertyDescriptor(Answer.prototype, "status").get;
  const [fetchStatus, requestStatus] = [statusOf(Response), statusOf(XMLHttpRequest)];
  const { setTimeout: later, clearTimeout: cancel, requestAnimationFrame: nextFrame } = window;
  const now = performance.now.bind(performance);
  const pause = (ms) => new Promise((resolve) => later(resolve, ms));

  const TIMER_PATIENCE = 6000; // For timers, once a script has written a price. Until then they get the whole time.
  const ASIDE_PATIENCE = 4000; // For other sites' requests and for long polls, once a price shows.
  const CALM_AFTER_WRITING = 1000; // How long the prices that scripts write must stay the same, if they never rest.
  const CALM_UNWRITTEN = 3000; // How long a price that no script has touched must.
  const RESTLESS_PATIENCE = 8000; // How long such a page may take to show any.
  const IMPORT_RUNS_WITHIN = 100; // Of its arrival. It is compiled in another thread, and no event says when it has run.
  const ABOUT_OFFER = /pric|offer|product|item|sku|stock|graphql/i;
  const STREAM = /poll|stream|updates|live|watch|wait|events|subscribe|socket|chat|notif/i;
  const PRODUCT_NAME = /([^/.]*)[^/]*\/?$/.exec(location.pathname)[1];
  const MONEY = /[\p{Sc}元円원]\s*\d|\d\s*(?:[\p{Sc}元円원]|zł|kr\b|Kč|Ft\b|lei\b)|\d[.,]\d\d(?!\d)|\b[A-Z]{3}\s?\d|\d\s?[A-Z]{3}\b/u;

  const requests = new Set();
  const timers = new Map();
  const repeats = new Map();
  const prices = new Set();
  const awaited = new WeakSet(); // Answers whose bodies are to be waited for, as their requests were.
  const state = { restless: false, lazy: new Set(), written: new Set(), changedAt: 0, failed: new Map() };
  let wake = () => {};

  const countRepeat = (key) => repeats.set(key, (repeats.get(key) ?? 0) + 1);
  const site = (host) => host.split(".").slice(-2).join(".");

  function wrap(owner, name, around) {
    if (owner?.[name]) owner[name] = new Proxy(owner[name], around);
  }

  // Returns what to call when the request ends. The third of a kind is a poll, and is not waited for.
  function begin(address, body, waited) {
    const url = URL.parse?.(address, location.href) ?? location;
    const key = (url.href + (typeof body === "string" ? body.slice(0, 300) : "")).replace(/[\d.]+/g, "");
    const foreign = site(url.hostname) !== site(location.hostname) && !ABOUT_OFFER.test(url.pathname);
    const endpoint = url.pathname.replace(PRODUCT_NAME, ""); // An "apple-watch" is no stream.
    const request = { url: url.href, aside: foreign || (STREAM.test(endpoint) && !/pric/i.test(endpoint)) };
    if (waited ?? !(repeats.get(key) >= 2)) requests.add(request);
    else state.restless = true;
    return (status, answer) => {
      if (answer && requests.has(request)) awaited.add(answer);
      if (status === 0 || status >= 400) state.failed.set(url.href, status);
      else if (typeof status === "number") state.failed.delete(url.href);
      if (waited === undefined) countRepeat(key);
      requests.delete(request);
      wake();
    };
  }

  function follow(promise, end) {
    const failed = (error) => end(error?.name === "TypeError" ? 0 : null); // Not for one that the page aborted.
    promise.then((answer) => (answer instanceof Response ? end(fetchStatus.call(answer) || null, answer) : end()), failed);
    return promise;
  }

  wrap(Response.prototype, "clone", {
    apply(clone, self) {
      const copy = clone.call(self);
      if (awaited.has(self)) awaited.add(copy);
      return copy;
    },
  });
  wrap(window, "fetch", {
    apply: (fetch, self, [input, options]) =>
      follow(fetch.call(self, input, options), begin(input?.url ?? String(input), options?.body)),
  });
  for (const name of ["json", "text", "arrayBuffer", "blob"]) {
    wrap(Response.prototype, name, {
      apply: (read, self) => follow(read.call(self), begin(self.url, null, awaited.has(self))),
    });
  }
  const opened = new WeakMap();
  wrap(XMLHttpRequest.prototype, "open", {
    apply: (open, self, args) => (opened.set(self, String(args[1])), open.apply(self, args)),
  });
  wrap(XMLHttpRequest.prototype, "send", {
    apply(send, self, args) {
      const end = begin(opened.get(self), args[0]);
      self.addEventListener("loadend", () => end(requestStatus.call(self), self), { once: true });
      return send.apply(self, args);
    },
  });
  for (const name of ["WebSocket", "EventSource", "Worker"]) {
    wrap(window, name, {
      construct(Channel, args, target) {
        const channel = Reflect.construct(Channel, args, target);
        state.restless = true;
        const end = begin("about:" + name);
        for (const event of ["message", "error", "close"]) channel.addEventListener(event, end, { once: true });
        return channel;
      },
    });
  }

  for (const name of ["setTimeout", "setInterval"]) {
    wrap(window, name, {
      apply(schedule, self, [callback, delay, ...args]) {
        if (typeof callback !== "function") {
          const code = String(callback);
          callback = () => (0, eval)(code);
        }
        const source = Function.prototype.toString.call(callback).slice(0, 200);
        const key = `${source} ${delay}`;
        const id = schedule.call(window, function () {
          countRepeat(key);
          timers.delete(id);
          wake();
          return callback.apply(this, args);
        }, delay);
        // Every `await sleep()` has the same native callback, so it takes more of those to make a loop.
        const loops = repeats.get(key) >= (source.includes("[native code]") || !(delay > 100) ? 3 : 1);
        if (loops || name === "setInterval") state.restless = true;
        if (!loops) timers.set(id, now() + (Number(delay) || 0));
        return id;
      },
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    wrap(window, name, { apply: (clear, self, [id]) => (timers.delete(id), wake(), clear.call(window, id)) });
  }
  for (const name of ["requestAnimationFrame", "requestIdleCallback"]) {
    wrap(window, name, {
      apply(schedule, self, args) {
        const end = begin("about:" + name + String(args[0]).slice(0, 100));
        const id = schedule.apply(window, args);
        schedule.call(window, end, args[1]);
        return id;
      },
    });
  }
  wrap(IntersectionObserver.prototype, "observe", {
    apply: (observe, self, [target]) => (state.lazy.add(target), observe.call(self, target)),
  });

  function noteWriting(node) {
    const element = node.nodeType === Node.ELEMENT_NODE ? node : node.parentElement;
    if (!element || element.localName === "style" || element.localName === "script") return;
    state.written.add(element);
    const text = node.textContent;
    if (MONEY.test(text) && !prices.has(text)) {
      prices.add(text);
      state.changedAt = now();
    }
  }

  function noteScript(script) {
    if (!script.src || script.noModule || !/^$|script|module/.test(script.type)) return;
    const end = begin(script.src);
    script.addEventListener("load", end, { once: true });
    script.addEventListener("error", () => end(0), { once: true });
  }

  const noteNode = (node) => (node.localName === "script" ? noteScript(node) : noteWriting(node));

  // While the document is being parsed an observer cannot tell a script's work from the parser's. Wrappers can.
  const parsing = () => document.readyState === "loading";
  for (const [owner, name] of [
    [Node, "textContent"], [Node, "nodeValue"], [CharacterData, "data"], [Element, "innerHTML"], [HTMLElement, "innerText"],
  ]) {
    const { set } = Object.getOwnPropertyDescriptor(owner.prototype, name);
    Object.defineProperty(owner.prototype, name, {
      set(value) {
        set.call(this, value);
        if (parsing()) noteWriting(this);
      },
    });
  }
  for (const name of ["appendChild", "insertBefore", "replaceChild", "append", "replaceChildren", "replaceWith"]) {
    wrap((name in Node.prototype ? Node : Element).prototype, name, {
      apply(insert, self, args) {
        const answer = insert.apply(self, args);
        if (parsing()) noteNode(args[0] instanceof Node ? args[0] : self);
        return answer;
      },
    });
  }
  const observer = new MutationObserver((records) => {
    for (const record of records) {
      (record.type === "characterData" ? [record.target] : record.addedNodes).forEach(noteNode);
    }
  });
  const observe = (root) => observer.observe(root, { subtree: true, childList: true, characterData: true });
  document.addEventListener("readystatechange", () => (observe(document), wake()));
  addEventListener("load", () => {
    const refresh = /^\s*([0-5])\s*[;,]/.exec(document.querySelector("meta[http-equiv=refresh i]")?.content);
    if (refresh) timers.set("refresh", now() + 1000 * refresh[1]);
    wake();
  });
  window.navigation?.addEventListener("navigate", ({ destination }) => {
    state.leaving = !destination.sameDocument && destination.url.startsWith("http");
    wake();
  });
  // A router may take a navigation over, or call it off.
  for (const end of ["currententrychange", "navigateerror"]) {
    window.navigation?.addEventListener(end, () => (state.leaving = false));
  }
  wrap(Element.prototype, "attachShadow", {
    apply(attach, self, args) {
      const root = attach.apply(self, args);
      observe(root);
      return root;
    },
  });

  const showsPrice = () => state.changedAt > 0 || MONEY.test(document.body?.innerText ?? "");

  state.scripts = () => [...document.scripts].filter((script) => script.src).map((script) => script.src.split("#")[0]);

  function lastImportAt() {
    const elements = new Set(state.scripts());
    const isImport = ({ initiatorType: kind, name }) => (kind === "script" || kind === "other") && !elements.has(name);
    return Math.max(...performance.getEntriesByType("resource").filter(isImport).map((entry) => entry.responseEnd));
  }

  function busy(began, deadline) {
    const time = now();
    if (document.readyState === "loading" || [...requests].some((request) => !request.aside)) return true;
    const loading = document.readyState !== "complete" || requests.size > 0;
    if (document.readyState !== "complete" && !state.changedAt) return true;
    if (loading && (time < began + ASIDE_PATIENCE || !showsPrice())) return true;
    const due = Math.min(...timers.values());
    if (due < began + TIMER_PATIENCE || (due < deadline - 1000 && !state.changedAt)) return true;
    if (!state.restless) return false;
    if (time > began + RESTLESS_PATIENCE) return false;
    if (state.changedAt) return time < Math.max(state.changedAt, began) + CALM_AFTER_WRITING;
    return time < began + CALM_UNWRITTEN || !showsPrice();
  }

  // Resolves when the page has come to rest, is on its way to another, or has had its time.
  state.settle = async (milliseconds) => {
    let began = now();
    const deadline = began + milliseconds;
    while (now() < deadline && !state.leaving) {
      if (busy(began, deadline)) {
        const before = now();
        await new Promise((resolve) => {
          const poll = later(resolve, 100);
          wake = () => (cancel(poll), resolve());
        });
        await pause(0);
        // Time for which a slow machine kept the page from running does not count as calm.
        const lag = Math.max(0, now() - before - 110);
        began += lag;
        if (state.changedAt) state.changedAt = Math.min(now(), state.changedAt + lag);
      } else {
        // What the last answer set off, such as a framework's update, runs in the next tasks.
        await pause(0);
        const importedAt = lastImportAt();
        await pause(Math.max(4, importedAt + IMPORT_RUNS_WITHIN - now()));
        if (!busy(began, deadline) && (state.restless || lastImportAt() === importedAt)) return;
      }
    }
  };
  state.pause = pause;
  state.unanswered = () => [...requests].map((request) => request.url);
  state.frames = async () => {
    for (let count = 0; count < 2; count++) await Promise.race([new Promise((done) => nextFrame(done)), pause(250)]);
  };
  Object.defineProperty(window, Symbol.for("pricewire"), { value: state });
})();
