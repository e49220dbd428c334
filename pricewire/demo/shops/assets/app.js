const root = document.getElementById("root");
const ITEM = "slug path title image price { amount currencyCode }";
const QUERIES = {
  Search: `query Search($text: String!) { search(text: $text) { ${ITEM} } }`,
  Product: `query Product($slug: String!) { product(slug: $slug) {
    ${ITEM} brand gtin sku description availableForSale variants { label path } } }`,
};

async function query(operationName, variables) {
  const response = await fetch("/graphql", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ operationName, variables, query: QUERIES[operationName] }),
  });
  return (await response.json()).data;
}

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value !== false) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function money({ amount, currencyCode }) {
  return new Intl.NumberFormat("en-US", { style: "currency", currency: currencyCode }).format(amount);
}

function page(title, ...content) {
  return { title, content: [element("h1", {}, title), ...content] };
}

async function listingPage(text) {
  const { search } = await query("Search", { text });
  const cards = search.map((item) => element("li", {},
    element("a", { href: item.path }, element("img", { src: item.image, alt: "" }), item.title),
    element("b", {}, money(item.price))));
  const grid = element("ul", { class: "grid" }, ...(cards.length ? cards : [element("li", {}, "Nothing found.")]));
  return page(text ? `Results for “${text}”` : root.dataset.tagline, grid);
}

async function productPage(slug) {
  const { product } = await query("Product", { slug });
  if (!product) return page("Page not found");
  const variants = product.variants.map(({ label, path }) =>
    element("a", { href: path, "aria-current": path === product.path }, label));
  const details = element("div", {},
    element("p", { class: "brand" }, product.brand ?? ""),
    element("h1", { itemprop: "name" }, product.title),
    element("p", { class: "price" }, money(product.price)),
    element("p", { class: "stock" }, product.availableForSale ? "In stock" : "Sold out"),
    element("p", { class: "variants" }, ...variants),
    element("form", { action: "/cart" },
      element("button", { name: "add", value: product.slug, disabled: !product.availableForSale }, "Add to cart")),
    element("p", {}, product.description),
    element("meta", { itemprop: "sku", content: product.sku }),
    product.gtin ? element("meta", { itemprop: "gtin13", content: product.gtin }) : "");
  const article = element("article", { class: "product", itemscope: "", itemtype: "https://schema.org/Product" },
    element("img", { itemprop: "image", src: product.image, alt: product.title }), details);
  return { title: product.title, content: [article] };
}

async function cartPage(slug) {
  const product = slug && (await query("Product", { slug })).product;
  const line = product ? `1 × ${product.title}: ${money(product.price)}` : "Your cart is empty.";
  return page("Your cart", element("p", {}, line));
}

function route({ pathname, searchParams }) {
  if (pathname === "/cart") return cartPage(searchParams.get("add"));
  if (pathname.startsWith("/p/")) return productPage(searchParams.get("variant") ?? decodeURIComponent(pathname.slice(3)));
  return listingPage(searchParams.get("q") ?? "");
}

async function render() {
  const address = location.href;
  const { title, content } = await route(new URL(address));
  if (address !== location.href) return; // The visitor moved on while this page was loading.
  document.title = `${title} | ${root.dataset.shop}`;
  root.replaceChildren(...content);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  render();
});
addEventListener("popstate", render);
render();
