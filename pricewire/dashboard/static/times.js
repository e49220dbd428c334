// Puts the server's UTC times into the person's or else the browser's time zone and notation.

const FORMATS = {
  full: { dateStyle: "medium", timeStyle: "short" },
  seconds: { timeStyle: "medium" },
  clock: { weekday: "short", hour: "numeric", minute: "2-digit" },
  day: { month: "short", day: "numeric" },
  month: { year: "numeric", month: "short" },
};
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const timeZone = document.documentElement.dataset.timeZone || undefined;
const formatters = Object.fromEntries(
  Object.entries(FORMATS).map(([style, options]) => [style, new Intl.DateTimeFormat(undefined, { ...options, timeZone })]),
);
// In English, as it stands inside English sentences.
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

export function formatTime(date, style) {
  if (style !== "relative") return formatters[style].format(date);
  const seconds = (date - Date.now()) / 1000;
  if (Math.abs(seconds) < 5) return "just now";
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  return relative.format(Math.round(seconds / size), unit).replace(".", "");
}

export function localizeTimes(root) {
  for (const element of root.querySelectorAll("[datetime]")) {
    const date = new Date(element.getAttribute("datetime"));
    const text = formatTime(date, element.dataset.style);
    if (element.textContent === text) continue;
    element.textContent = text;
    element.setAttribute("title", formatTime(date, "full"));
  }
}
