// What a page shows and declares of its product.
// Content scripts cannot be modules, and may be injected twice, so each file is one `var`.

var markup = (() => {
  const PRODUCT_TYPE = /(^|[/:])(Product|ProductGroup|ProductModel|IndividualProduct)$/i;
  const CURRENCY =
    "\\p{Sc}|\\b(?:USD|EUR|GBP|CHF|CAD|AUD|PLN|SEK|NOK|DKK|AED|SAR|TL|kr|Rs|Rp|RM|Ft|lei)\\b|zł|Kč|руб|грн|円|元|원";
  const MONEY = new RegExp(`(?:${CURRENCY})\\.?\\s*\\d|\\d(?:[.,]-)?\\s*(?:${CURRENCY})`, "u");
  const BUY_NAME = /add.?to.?(cart|bag|basket)|buy.?(now|button)|cart\/add/i;
  const BUY_WORDS = new RegExp(
    "add to (cart|bag|basket|trolley)|buy (it )?now|pre-?order|in den (warenkorb|einkaufswagen)|ajouter au panier|" +
      "(añadir|agregar|adicionar) (a la|al|ao|à) |comprar|aggiungi al|in winkel|do koszyka|do košíku|lägg i|læg i|" +
      "legg i|sepete ekle|в корзину|купить|加入购物|加入購物|立即购买|カートに|장바구니 담기|구매하기|أضف إلى",
    "i",
  );

  /** @param {Element} element */
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true });

  /** @param {Node | null | undefined} node */
  const textOf = (node) => (node?.textContent ?? "").replace(/\s+/g, " ").trim();

  /** @param {Element} element */
  const showsMoney = (element) => MONEY.test(element instanceof HTMLElement ? element.innerText : "");

  /** The page's main heading. Some shops put their logo in an `h1` too. */
  function heading() {
    const all = [...document.querySelectorAll("h1")].filter((one) => isShown(one) && textOf(one));
    return (
      all.find((one) => one.closest("main, article, [itemscope]")) ??
      all.find((one) => !one.closest("header")) ??
      all.at(0)
    );
  }

  function buyButtons() {
    const controls = document.querySelectorAll(
      "button, input[type=submit], input[type=button], a[role=button], a[class*=cart]",
    );
    return [...controls].slice(0, 1000).filter((control) => {
      const label = control instanceof HTMLInputElement ? control.defaultValue : textOf(control);
      const names = `${control.id} ${control.className} ${control.getAttribute("name")}`;
      return ((label.length < 40 && BUY_WORDS.test(label)) || BUY_NAME.test(names)) && isShown(control);
    });
  }

  /**
   * @param {any} data
   * @returns {Record<string, any>[]}
   */
  function productsIn(data) {
    if (Array.isArray(data)) return data.flatMap(productsIn);
    if (!data || typeof data !== "object") return [];
    const isProduct = [data["@type"]].flat().some((type) => PRODUCT_TYPE.test(String(type)));
    return isProduct ? [data] : productsIn([data["@graph"], data.mainEntity]);
  }

  /** The products in the page's JSON-LD, but not those in lists. */
  function linkedProducts() {
    return [...document.querySelectorAll('script[type="application/ld+json"]')].flatMap((script) => {
      try {
        return productsIn(JSON.parse(textOf(script)));
      } catch {
        return [];
      }
    });
  }

  /** The microdata product that holds the main heading. */
  function productScope() {
    return heading()?.closest('[itemtype$="/Product" i], [itemtype$="/ProductGroup" i], [typeof$="Product"]') ?? null;
  }

  return { isShown, textOf, showsMoney, heading, buyButtons, linkedProducts, productScope };
})();
