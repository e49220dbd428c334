// Copies the product's part of the page, for a shop that blocks the server. It copies only what is listed here, so
// scripts, form fields, hidden text and the rest of the page stay behind.

var excerpt = (() => {
  const LONGEST = 500_000;
  const ATTRIBUTES =
    "class id role alt disabled itemscope itemtype itemprop property typeof data-testid data-test".split(" ");
  const NEVER_COPIED =
    "script, style, noscript, template, iframe, object, embed, canvas, svg, input, textarea, select, output, datalist";
  const NOT_THE_PRODUCT = `nav, footer, dialog, [role=dialog], [role=banner], [role=textbox], [contenteditable],
    [itemtype$=Person], [itemtype$=Review], [itemtype$=PostalAddress], address`;
  const PERSONAL_NAME =
    /account|greeting|welcome|customer|user(?!-select)|profile|address|postcode|zip|location|deliver.?to|ship.?to|mini.?(cart|basket|bag)|recently|(?<!p)review|loyalty/i;
  const EMAIL = /[^\s@]{1,64}@[^\s@]{1,255}\.\p{L}{2,}/gu;
  // Such a value turns up in any text, the price included.
  const QUANTITY_OR_LESS = /^(.{0,2}|\d{1,4})$/;
  const PRODUCT_META = /^(og:(type|title|image|locale|price:\w+|availability)|product:[\w:]+)$/;
  const PRODUCT_FIELDS = new Set(
    `@type name sku mpn gtin gtin8 gtin12 gtin13 gtin14 isbn productID productGroupID brand image url color size hasVariant
    offers price lowPrice highPrice priceCurrency priceSpecification priceType valueAddedTaxIncluded validForMemberTier
    referenceQuantity eligibleQuantity minValue value unitCode availability itemCondition seller`.split(/\s+/),
  );

  /** The smallest block that holds the heading, a price and, if there is one, the buy button. */
  function productPart() {
    const [heading, buttons] = [markup.heading(), markup.buyButtons()];
    const smallest = markup.productScope() ?? heading?.parentElement;
    let part = smallest;
    const isWhole = (/** @type {Element} */ box) =>
      markup.showsMoney(box) && (!buttons.length || buttons.some((button) => box.contains(button)));
    while (part && !isWhole(part) && !part.matches("main, body")) part = part.parentElement;
    return part && markup.showsMoney(part) ? part : smallest;
  }

  /** @param {string} address Its query may hold anything. */
  function bare(address) {
    const url = URL.parse(address, location.href);
    return url?.protocol.startsWith("http") ? url.origin + url.pathname : "";
  }

  /**
   * The markup's fields that describe a product. A URL keeps only what selects a variant.
   * @param {object} product
   */
  function pruned(product) {
    const json = JSON.stringify(product, function (name, value) {
      if (name && !Array.isArray(this) && !PRODUCT_FIELDS.has(name)) return undefined;
      if (typeof value !== "string" || !/^(https?:|\/)\S*\?/.test(value)) return value;
      const query = [...new URLSearchParams(value.split("?")[1])].filter(([key]) =>
        /^(variant|sku|size|colou?r|attribute)/i.test(key),
      );
      return bare(value) + (query.length ? `?${new URLSearchParams(query)}` : "");
    });
    return json.replaceAll("<", "\\u003c");
  }

  return function excerpt() {
    const [part, heading] = [productPart(), markup.heading()];
    const copy = document.implementation.createHTMLDocument(document.title.replace(EMAIL, ""));
    // A page may echo what was typed, as in the preview of an engraving.
    const fields = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("input, textarea"));
    const typed = [...fields]
      .filter((field) => /^(text|textarea|email|tel)$/.test(field.type))
      .map((field) => field.value.trim())
      .filter((value) => !QUANTITY_OR_LESS.test(value));

    /** @param {Element} source */
    function shell(source) {
      const made = copy.createElement(/^[a-z][a-z\d-]*$/.test(source.localName) ? source.localName : "div");
      const names = source.matches("[itemprop], [property]") ? [...ATTRIBUTES, "content"] : ATTRIBUTES;
      for (const { name, value } of source.attributes) {
        if (names.includes(name)) made.setAttribute(name, value.replace(EMAIL, ""));
        else if ((name === "href" && source.matches("a, link[itemprop]")) || name === "src")
          made.setAttribute(name, bare(value));
      }
      if (getComputedStyle(source).textDecorationLine.includes("line-through")) made.setAttribute("data-pw-struck", "");
      return made;
    }

    /**
     * An empty element keeps the place of one that is left out, since a rule's selector may count them.
     * @param {Element} source
     */
    function gap(source) {
      return copy.createElement(source.matches(NEVER_COPIED) ? "template" : shell(source).localName);
    }

    /**
     * @param {Node} source
     * @param {boolean} inHidden
     * @returns {Node | string}
     */
    function copied(source, inHidden) {
      if (source instanceof Text) {
        const isUnseen = inHidden && !source.parentElement?.matches("[itemprop]:not([itemscope])");
        const isEcho = !heading?.contains(source) && typed.some((value) => source.data.includes(value));
        return isUnseen || isEcho ? "" : source.data.replace(EMAIL, "");
      }
      if (!(source instanceof Element)) return "";
      // Such a button's label is the shop's, and tells that the product can be bought.
      if (source instanceof HTMLInputElement && buttons.includes(source)) {
        return Object.assign(copy.createElement("button"), {
          textContent: source.defaultValue,
          disabled: source.disabled,
        });
      }
      const isOutside =
        source.matches(NOT_THE_PRODUCT) ||
        source.matches("body > header") ||
        PERSONAL_NAME.test(`${source.id} ${source.getAttribute("class")}`);
      if (source.matches(NEVER_COPIED) || (isOutside && !source.contains(heading ?? null))) return gap(source);
      const { display, visibility } = getComputedStyle(source);
      const isHidden = inHidden || display === "none" || visibility === "hidden";
      if (isHidden && !source.matches("[itemprop], :has([itemprop])")) return gap(source);
      const made = shell(source);
      if (isHidden) made.setAttribute("data-pw-hidden", "");
      const assigned = source instanceof HTMLSlotElement ? source.assignedNodes() : [];
      for (const child of assigned.length ? assigned : (source.shadowRoot ?? source).childNodes)
        made.append(copied(child, isHidden));
      return made;
    }

    /**
     * The bare elements that lead down to the product's part.
     * @param {Element} source
     * @returns {Node | string}
     */
    function outline(source) {
      if (source === part) return copied(source, false);
      if (!part || !source.contains(part)) return gap(source);
      const made = shell(source);
      made.append(...[...source.children].map(outline));
      return made;
    }

    const [buttons, products] = [markup.buyButtons(), markup.linkedProducts()];
    if (!part && !products.length) return null;
    for (const meta of document.head.querySelectorAll("meta[property]")) {
      if (PRODUCT_META.test(meta.getAttribute("property") ?? "")) copy.head.append(shell(meta));
    }
    for (const product of products) {
      copy.head.append(
        Object.assign(copy.createElement("script"), { type: "application/ld+json", textContent: pruned(product) }),
      );
    }
    copy.body.replaceWith(outline(document.body));
    copy.documentElement.lang = document.documentElement.lang;
    copy.documentElement.setAttribute("data-pw-rendered", "");
    const html = `<!doctype html>${copy.documentElement.outerHTML}`.toWellFormed();
    return html.length <= LONGEST ? html : null;
  };
})();
