// Tells a product's page and a search's results from all other pages.

var sight = (() => {
  const QUERY_NAME =
    /^(q|s|k|kw|st|wd|qs|ntt|_nkw|text|term|query|keywords?|s?search([-_]?(term|text|query|string|word|key|for|param)s?)?|suche|recherche|busca)$/i;
  const SEARCH_STEP =
    "(?:\\w*search\\w*|s|sch|find|suche|recherche|buscar?|busqueda|ricerca|cerca|zoeken|szukaj|sok|haku|ara|arama|poisk)";
  const SEARCH_PATH = new RegExp(`/${SEARCH_STEP}(?:[./]|$)`, "i");
  const QUERY_IN_PATH = /\/(?:search|suche|recherche|buscar?|ricerca|zoeken|szukaj)\/(?!results?\/?$)([^/.]+)\/?$/i;
  const PRODUCT_PATH =
    /\/(products?|produ[ck]t[eoy]?|produit|prodotto|p|dp|ip|pd|itm|item|goods|listing)\/[^/]|[-/_]p?\d{5,}(\.html?|\/)?$/i;
  const SECRET_FIELDS = 'input[type=password], input[autocomplete*="cc-"], input[autocomplete="one-time-code"]';
  const AROUND_THE_PAGE = "body > header, nav, footer, aside, [role=banner], [role=navigation], [role=contentinfo]";
  const CART_LINK = 'a[href$="/cart"], a[href$="/cart/"], a[href$="/basket"]';
  const MOST_LINKS = 30;

  /** The address, with the route of a shop that keeps it after the `#`. */
  function route() {
    return /^#!?\//.test(location.hash)
      ? new URL(location.origin + location.hash.replace(/^#!?/, ""))
      : new URL(location.href);
  }

  /** @param {URL} url */
  function searchedFor({ searchParams, pathname }) {
    const named = [...searchParams].find(([name, value]) => QUERY_NAME.test(name) && value.trim());
    return named?.[1] ?? new URLSearchParams(`q=${QUERY_IN_PATH.exec(pathname)?.[1] ?? ""}`).get("q");
  }

  /**
   * Single-page shops often leave the first page's markup in the head, so it counts only if it names what is shown.
   * @param {unknown} name
   * @param {string} heading
   */
  function isOnShow(name, heading) {
    const shown = (heading || document.title).toLowerCase();
    const words =
      String(name ?? "")
        .toLowerCase()
        .match(/[\p{L}\p{N}]{2,}/gu) ?? [];
    return words.filter((word) => shown.includes(word)).length * 3 >= words.length;
  }

  /** @param {string} property */
  function meta(property) {
    return document.querySelector(`meta[property="${property}"], meta[name="${property}"]`)?.getAttribute("content");
  }

  /**
   * @param {URL} url
   * @param {string} heading
   */
  function showsProduct(url, heading) {
    const names = new Set(markup.linkedProducts().map((product) => product.name));
    if (names.size <= 3 && [...names].some((name) => isOnShow(name, heading))) return true;
    if (/^(og:)?product(\.item)?$/i.test(meta("og:type") ?? "") && isOnShow(meta("og:title"), heading)) return true;
    if (markup.productScope()) return true;
    if (!heading || !markup.showsMoney(document.body)) return false;
    const ownButtons = markup.buyButtons().filter((button) => !isInCard(button));
    return PRODUCT_PATH.test(url.pathname) || (ownButtons.length > 0 && ownButtons.length <= 3);
  }

  /**
   * Whether a button is in a small block with a pictured link, as in a list of products.
   * @param {Element} button
   */
  function isInCard(button) {
    const title = markup.heading();
    for (let box = button.parentElement; box && title && !box.contains(title); box = box.parentElement) {
      if (markup.textOf(box).length > 400) return false;
      if (box.querySelector("a[href] img")) return true;
    }
    return false;
  }

  /** The links that have a picture or a price of their own, in the page's order. */
  function results() {
    const area = document.querySelector("main, [role=main]") ?? document.body;
    const found = new Set(/** @type {string[]} */ ([]));
    for (const link of /** @type {NodeListOf<HTMLAnchorElement>} */ (area.querySelectorAll("a[href]"))) {
      const staysHere =
        link.pathname === location.pathname && (SEARCH_PATH.test(link.pathname) || link.search === location.search);
      const isRoute = /^#!?\/./.test(link.hash);
      const isHome = link.pathname === "/" && !link.search;
      if (link.origin !== location.origin || ((staysHere || isHome) && !isRoute)) continue;
      if (link.closest(AROUND_THE_PAGE) || link.relList.contains("nofollow") || !markup.isShown(link)) continue;
      const card = link.closest("li, article, tr, [class*=product i], [class*=card i], [class*=item i]");
      const leadsPricedCard = card?.querySelector("a[href]") === link && markup.showsMoney(card);
      if (link.querySelector("img") || leadsPricedCard || PRODUCT_PATH.test(link.pathname)) found.add(link.href);
      if (found.size === MOST_LINKS) break;
    }
    return [...found];
  }

  /**
   * Where choosing a variant leaves the address as it is, the shop's markup may still give each variant one.
   * The choice is only compared here: what goes out is the shop's own URL.
   */
  function variantUrl() {
    const choices = document.querySelectorAll("option:checked, input[type=radio]:checked, input[type=hidden][name=id]");
    const chosen = new Set([...choices].map((choice) => /** @type {HTMLInputElement} */ (choice).value));
    const declared = markup.linkedProducts().flatMap((product) => [product, product.hasVariant ?? []].flat());
    const urls = declared.flatMap((variant) =>
      [variant?.offers ?? []].flat().flatMap((offer) => {
        const url = offer?.url ? URL.parse(offer.url, location.href) : null;
        if (!url?.search || url.origin !== location.origin || url.pathname !== location.pathname) return [];
        const marks = [offer.sku ?? variant.sku, ...url.searchParams.values()];
        return marks.some((mark) => chosen.has(mark)) ? [url] : [];
      }),
    );
    if (new Set(urls.map(String)).size !== 1) return null;
    const asked = new URLSearchParams(location.search);
    return [...urls[0].searchParams].every(([name, value]) => asked.get(name) === value) ? null : urls[0].href;
  }

  /** @returns {import("../shared/types.js").Sighting} */
  return function sight() {
    const page = { url: location.href, heading: markup.textOf(markup.heading()).slice(0, 300) };
    if ([...document.querySelectorAll(SECRET_FIELDS)].some(markup.isShown)) return { ...page, kind: "private" };
    const url = route();
    const query = searchedFor(url);
    // A product's address may carry the search that led to it.
    const isSearchPage = query && SEARCH_PATH.test(url.pathname) && !PRODUCT_PATH.test(url.pathname);
    if (!isSearchPage && showsProduct(url, page.heading))
      return { ...page, kind: "product", url: variantUrl() ?? page.url };
    if (!query) return { ...page, kind: "other" };
    const found = results();
    // With all shops on, a search of mail or of the web must not pass for a shop's.
    const sells =
      document.querySelector(CART_LINK) ||
      found.some((link) => PRODUCT_PATH.test(new URL(link).pathname)) ||
      (found.length && markup.showsMoney(document.body));
    return sells ? { ...page, kind: "search", query, results: found } : { ...page, kind: "other" };
  };
})();
