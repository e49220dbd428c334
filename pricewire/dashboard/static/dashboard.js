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
  const search = document.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});
