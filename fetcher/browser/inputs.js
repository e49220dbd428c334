// Notes what a page takes in besides the bodies of its answers: which answers it looks at, their headers, and the time.
(() => {
  const state = window[Symbol.for("pricewire")];
  if (!state) return;
  const used = (top[Symbol.for("pricewire")].used ??= {
    inspected: new Set(), unread: new Map(), headers: new Set(), dates: new Set(), decoded: new Set(), clock: false, turn: Infinity, channel: false,
  });

  // Calls `note` after each use of a method or a getter.
  function watch(owner, names, note) {
    for (const name of names) {
      const property = Object.getOwnPropertyDescriptor(owner, name);
      const part = property?.get ? "get" : "value";
      if (typeof property?.[part] !== "function") continue;
      const apply = (call, self, args) => {
        const result = Reflect.apply(call, self, args);
        note(self, args, result);
        return result;
      };
      Object.defineProperty(owner, name, { ...property, [part]: new Proxy(property[part], { apply }) });
    }
  }

  // One URL may take many kinds of request, as in GraphQL, so those with a body are also told apart by it.
  const noteBody = (answer, body) => typeof body === "string" && used.unread.size < 100 && used.unread.set(answer, body);
  const inspect = (answer, url) => (used.inspected.add(url), used.unread.delete(answer));
  watch(window, ["fetch"], (owner, [, options], promise) => promise.then((answer) => noteBody(answer, options?.body), () => {}));

  const ofAnswers = new WeakSet();
  const bodyReaders = ["json", "text", "arrayBuffer", "blob", "bytes", "formData", "body"];
  watch(Response.prototype, [...bodyReaders, "ok", "status", "statusText", "redirected", "headers", "clone"], (answer) => inspect(answer, answer.url));
  watch(Response.prototype, ["headers"], (answer, args, headers) => ofAnswers.add(headers));
  watch(Headers.prototype, ["get", "has"], (headers, [name]) => ofAnswers.has(headers) && used.headers.add(String(name).toLowerCase()));
  watch(Headers.prototype, ["forEach", "entries", "values", Symbol.iterator], (headers) => ofAnswers.has(headers) && used.headers.add("*"));
  const request = XMLHttpRequest.prototype;
  const answerReaders = ["response", "responseText", "responseXML", "status", "getResponseHeader", "getAllResponseHeaders"];
  watch(request, answerReaders, (answer) => inspect(answer, answer.responseURL));
  watch(request, ["send"], (answer, [body]) => noteBody(answer, body));
  watch(request, ["getResponseHeader"], (answer, [name]) => used.headers.add(String(name).toLowerCase()));
  watch(request, ["getAllResponseHeaders"], () => used.headers.add("*"));
  for (const name of ["WebSocket", "EventSource", "Worker", "SharedWorker"]) {
    if (window[name]) window[name] = new Proxy(window[name], { construct: (...args) => ((used.channel = true), Reflect.construct(...args)) });
  }

  // A date may be in a part of the inputs that has to be decoded first.
  watch(window, ["atob", "decodeURIComponent", "decodeURI", "unescape"], (owner, [given], text) => {
    if (text !== given && /\d{4}|\d:\d/.test(text) && used.decoded.size < 200) used.decoded.add(text.slice(0, 200_000));
  });

  // An experiment sets the page's clock ahead, by this many seconds.
  const Native = Date;
  const { now: trueNow, prototype: { getTime, getTimezoneOffset } } = Native;
  const present = () => trueNow() + 1000 * (window[Symbol.for("pricewire.ahead")] ?? 0);
  const now = () => ((used.clock = true), present());
  const noteDate = (time) => time > present() - 60_000 && used.dates.size < 1000 && used.dates.add(time / 1000);
  Native.now = now;
  watch(Native, ["parse", "UTC"], (owner, args, time) => noteDate(time));
  const names = Object.getOwnPropertyNames(Native.prototype);
  watch(Native.prototype, names.filter((name) => name.startsWith("set")), (date, args, time) => noteDate(time));
  Native.prototype.constructor = window.Date = new Proxy(Native, {
    apply: () => String(new Native(now())),
    construct(Target, args, Kind) {
      const date = Reflect.construct(Target, args.length ? args : [now()], Kind);
      if (args.length) noteDate(getTime.call(date));
      return date;
    },
  });

  // A page that asks for today's weekday or the present hour may show something else once that has turned.
  const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
  function noteTurn(time, unit, offset) {
    const isPresent = used.clock && Math.abs(time - present()) < 15 * HOUR && Math.abs((time - present() + 30 * DAY + 5000) % (15 * MINUTE)) < 10_000;
    if (isPresent) used.turn = Math.min(used.turn, (present() + unit - ((time - offset) % unit)) / 1000);
  }
  const units = { Month: DAY, Date: DAY, Day: DAY, Hours: HOUR, Minutes: MINUTE, Seconds: SECOND };
  const zoneOffset = (date) => getTimezoneOffset.call(date) * MINUTE;
  for (const [name, unit] of Object.entries(units)) {
    watch(Native.prototype, [`get${name}`], (date) => noteTurn(getTime.call(date), unit, zoneOffset(date)));
    watch(Native.prototype, [`getUTC${name}`], (date) => noteTurn(getTime.call(date), unit, 0));
  }
  const inWords = ["toLocaleString", "toLocaleTimeString", "toLocaleDateString", "toDateString", "toTimeString"];
  watch(Native.prototype, inWords, (date) => noteTurn(getTime.call(date), HOUR, 0));
  watch(Intl.DateTimeFormat.prototype, ["format", "formatToParts"], () => used.clock && noteTurn(present(), HOUR, 0));
})();
