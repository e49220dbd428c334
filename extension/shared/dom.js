// Building the extension's own pages. Strings become text nodes, so nothing from a shop or a server is ever markup.

import { reason } from "./api.js";
import { webUrl } from "./privacy.js";

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 * @returns {NoInfer<HTMLElementTagNameMap[Tag]>}
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  fill(made, ...children);
  return made;
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
  return parent;
}

/**
 * A link that opens a new tab. Anything but a web address gives plain text.
 * @param {string | null} url
 * @param {Child[]} children
 */
export function link(url, ...children) {
  const href = webUrl(url)?.href;
  return href
    ? element("a", { href, target: "_blank", rel: "noreferrer" }, ...children)
    : element("span", {}, ...children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function input(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * A handler that runs a job once at a time, and shows why if it fails.
 * @param {() => unknown} job It starts within the click, as a request for permission must.
 * @param {string} [errorId] Where to show a failure.
 * @returns {(event?: Event) => Promise<void>}
 */
export function action(job, errorId = "error") {
  let busy = false;
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    if (busy) return;
    const control = event?.currentTarget instanceof Element ? event.currentTarget : null;
    busy = true;
    control?.setAttribute("aria-busy", "true");
    fill(byId(errorId));
    try {
      await job();
    } catch (error) {
      fill(byId(errorId), reason(error)).scrollIntoView({ block: "nearest" });
    } finally {
      busy = false;
      control?.removeAttribute("aria-busy");
    }
  };
}
