// Every page works without this. With it, times are local, pages are live, and forms stay on their page.
import { handleCharts } from "./chart.js";
import { handleForms } from "./forms.js";
import { stayLive } from "./live.js";
import { localizeTimes } from "./times.js";

localizeTimes(document);
setInterval(() => localizeTimes(document), 5000);
handleForms();
handleCharts();
stayLive();

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches("input, textarea, select")) return;
  const key = event.key.toLowerCase();
  const named = [...document.querySelectorAll("[aria-keyshortcuts]")].find((one) => one.getAttribute("aria-keyshortcuts") === key);
  const control = key === "/" ? document.querySelector("[type=search]") : named;
  if (!control) return;
  event.preventDefault();
  control.matches("input") ? control.focus() : control.click();
});
