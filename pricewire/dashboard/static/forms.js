// Sends forms without leaving the page, so that an error costs nobody their typing.
import { refresh, SCRIPTED } from "./live.js";

function element(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

function tell({ notice, secret }, failed = false) {
  if (!notice) return;
  const notices = document.querySelector("#notices");
  const box = element("div", failed ? "notice bad" : "notice");
  const close = element("button", "quiet small", "Close");
  close.addEventListener("click", () => box.remove());
  box.append(element("span", "grow", notice), ...(secret ? [element("code", "", secret)] : []), close);
  notices.querySelectorAll(".notice:not(:has(code))").forEach((older) => older.remove());
  notices.append(box);
  if (!secret && !failed) setTimeout(() => box.remove(), 6000);
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const answer = await fetch(form.getAttribute("action"), { method: "POST", body, headers: SCRIPTED });
  const outcome = await answer.json();
  if (!answer.ok) return tell({ notice: outcome.notice ?? outcome.detail }, true);
  if (outcome.location !== location.pathname) {
    sessionStorage.setItem("notice", outcome.notice);
    return location.assign(outcome.location);
  }
  if (form.hasAttribute("data-reset")) form.reset();
  tell(outcome);
  await refresh();
}

async function submit(event) {
  const { target: form, submitter: button } = event;
  if (form.hasAttribute("data-eager")) return event.preventDefault();
  if (form.hasAttribute("data-plain")) return;
  event.preventDefault();
  if (form.querySelector("[aria-busy]") || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  button?.setAttribute("aria-busy", "true");
  await send(form, button).catch(() => tell({ notice: "The server does not answer. Is it still running?" }, true));
  button?.removeAttribute("aria-busy");
}

let typing;
function filter({ target }) {
  if (!target.form?.hasAttribute("data-eager")) return;
  const chosen = [...new FormData(target.form)].filter(([, value]) => value);
  clearTimeout(typing);
  typing = setTimeout(() => {
    history.replaceState(null, "", `?${new URLSearchParams(chosen)}`);
    refresh().catch(() => location.reload());
  }, 150);
}

async function copy(button) {
  const field = button.previousElementSibling;
  field.select();
  // Browsers keep the clipboard from pages that are neither local nor on HTTPS.
  const copied = await navigator.clipboard?.writeText(field.value).then(() => true, () => false);
  tell({ notice: copied ? "Copied." : "It is selected: copy it with the keyboard." });
}

export function handleForms() {
  document.addEventListener("submit", submit);
  document.addEventListener("input", filter);
  document.addEventListener("click", ({ target, ctrlKey, metaKey }) => {
    if (target.matches("[data-copy]")) copy(target);
    if (target.matches("[data-slow]") && !ctrlKey && !metaKey) target.setAttribute("aria-busy", "true");
  });
  addEventListener("pageshow", () => document.querySelector("[aria-busy]")?.removeAttribute("aria-busy"));
  tell({ notice: sessionStorage.getItem("notice") });
  sessionStorage.removeItem("notice");
}
