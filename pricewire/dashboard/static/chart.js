// The chart's crosshair: every shop's price at the time under the pointer, or where the arrow keys have led.
import { formatTime } from "./times.js";

const KEY_STEPS = { ArrowLeft: -2, ArrowRight: 2, Home: -100, End: 100 };
let position = 100;

function show(chart, percent) {
  position = Math.min(Math.max(percent, 0), 100);
  const [start, end] = [Number(chart.dataset.start), Number(chart.dataset.end)];
  const heading = document.createElement("strong");
  heading.textContent = formatTime(new Date(1000 * (start + ((end - start) * position) / 100)), "full");
  const lines = [...chart.querySelectorAll(".series")].reverse().flatMap((series) => {
    const step = JSON.parse(series.dataset.steps).findLast(([left, right]) => left <= position && position <= right);
    if (!step) return [];
    const [line, swatch] = [document.createElement("p"), document.createElement("span")];
    swatch.className = `swatch ${series.classList[1]}`;
    line.append(swatch, `${series.dataset.label}: ${step[2]}`);
    return [line];
  });
  const crosshair = chart.querySelector(".crosshair");
  crosshair.firstElementChild.replaceChildren(heading, ...lines);
  crosshair.classList.toggle("flipped", position > 50);
  crosshair.style.left = `${position}%`;
  crosshair.hidden = false;
}

function follow({ target, clientX }) {
  const chart = target.closest?.(".chart");
  if (!chart) return hide();
  const { left, width } = chart.getBoundingClientRect();
  show(chart, (100 * (clientX - left)) / width);
}

function hide() {
  document.querySelector(".crosshair")?.setAttribute("hidden", "");
}

export function handleCharts() {
  document.addEventListener("pointermove", follow);
  document.addEventListener("pointerdown", follow);
  document.addEventListener("focusout", hide);
  document.addEventListener("keydown", (event) => {
    if (!event.target.matches(".chart") || !(event.key in KEY_STEPS)) return;
    event.preventDefault();
    show(event.target, position + KEY_STEPS[event.key]);
  });
}
