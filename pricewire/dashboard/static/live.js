// Keeps a page up to date: the server says when, and the page asks for itself again.
import { morph } from "./morph.js";
import { localizeTimes } from "./times.js";

export const SCRIPTED = { "X-Pricewire-Script": "1" };
const main = document.querySelector("main");
let latest = 0;
let stream = null;
let wanted = false;
let busy = false;

export async function refresh() {
  const turn = ++latest;
  const answer = await fetch(location.href, { headers: SCRIPTED });
  if (answer.status === 401) location.reload();
  if (!answer.ok) return;
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (turn !== latest) return;
  const source = main.dataset.live;
  localizeTimes(page);
  morph(main, page.querySelector("main"));
  document.title = page.title;
  if (main.dataset.live !== source) connect();
}

async function refreshSoon() {
  wanted = true;
  if (busy) return;
  busy = true;
  while (wanted) {
    wanted = false;
    const began = performance.now();
    await refresh().catch(() => showConnection("Offline", "warn"));
    // However much changes, an open page takes a small share of the server's time.
    const rest = Math.min(Math.max(700, 10 * (performance.now() - began)), 5000);
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
  busy = false;
}

function showConnection(text, tone) {
  const status = document.querySelector("#connection");
  status.textContent = text;
  status.className = text ? `connection dot ${tone}` : "connection";
}

// Only while it is seen, as a browser allows a server no more than six connections.
function connect() {
  stream?.close();
  stream = main.dataset.live && !document.hidden ? new EventSource(main.dataset.live) : null;
  if (!stream) return showConnection("");
  stream.onerror = () => showConnection("Offline", "warn");
  stream.onmessage = () => {
    showConnection("Live", "good");
    refreshSoon();
  };
}

export function stayLive() {
  connect();
  document.addEventListener("visibilitychange", connect);
  // For what no signal tells of, and for signals that were lost.
  setInterval(() => {
    if (stream?.readyState === EventSource.CLOSED) connect();
    if (stream) refreshSoon();
  }, 1000 * (main.dataset.every ?? 30));
}
