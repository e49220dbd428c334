// Sends forms without leaving the page, so that an error costs nobody their typing.
import { refresh, SCRIPTED } from "./live.js";

function element(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

function undoForm(action) {
  const form = Object.assign(document.createElement("form"), { method: "post" });
  form.setAttribute("action", action);
  const button = element("button", "small", "Undo");
  button.setAttribute("aria-keyshortcuts", "u");
  form.append(document.querySelector("[name=csrf]").cloneNode(), button);
  return form;
}

function tell({ notice, secret, undo }, failed = false) {
  if (!notice) return;
  const notices = document.querySelector("#notices");
  const box = element("div", failed ? "notice bad" : "notice");
  const close = element("button", "quiet small", "Close");
  close.dataset.close = "";
  box.append(element("span", "grow", notice));
  if (secret) box.append(element("code", "", secret));
  if (undo) box.append(undoForm(undo));
  box.append(close);
  notices.querySelectorAll(".notice:not(:has(code))").forEach((older) => older.remove());
  notices.append(box);
  if (!secret && !undo && !failed) setTimeout(() => box.remove(), 6000);
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const answer = await fetch(form.getAttribute("action"), { method: "POST", body, headers: SCRIPTED });
  const outcome = await answer.json();
  if (!answer.ok) return tell({ notice: outcome.notice ?? outcome.detail }, true);
  if (![location.pathname, location.pathname + location.search].includes(outcome.location)) {
    sessionStorage.setItem("outcome", JSON.stringify(outcome));
    return location.assign(outcome.location);
  }
  if (form.hasAttribute("data-reset")) form.reset();
  if (form.hasAttribute("data-reset")) form.closest("details")?.removeAttribute("open");
  tell(outcome);
  await refresh();
  // Setting a password begins a new session, whose forms have a new token.
  const token = document.querySelector("main [name=csrf]")?.value;
  if (token) document.querySelector(".top [name=csrf]").value = token;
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
  document.addEventListener("click", (event) => {
    const { target, ctrlKey, metaKey } = event;
    if (target.matches("[data-close]")) {
      event.preventDefault();
      target.closest(".notice").remove();
    }
    if (target.matches("[data-select-all]")) {
      for (const box of document.querySelectorAll("[name=offer][type=checkbox]")) box.checked = target.checked;
    }
    if (target.matches("[data-copy]")) copy(target);
    if (target.matches("[data-slow]") && !ctrlKey && !metaKey) target.setAttribute("aria-busy", "true");
  });
  addEventListener("pageshow", () => document.querySelector("[aria-busy]")?.removeAttribute("aria-busy"));
  tell(JSON.parse(sessionStorage.getItem("outcome") ?? "{}"));
  sessionStorage.removeItem("outcome");
}
