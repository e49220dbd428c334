// The list at / and the products at /CURRENCY/products/SLUG, drawn from Vendure's shop API.
const STOCK = { IN_STOCK: "In stock", LOW_STOCK: "Only a few left", OUT_OF_STOCK: "Sold out" };
const main = document.querySelector("main");

async function ask(query, variables, currency = "USD") {
  const response = await fetch(`/shop-api?currencyCode=${currency}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ query, variables }),
  });
  return (await response.json()).data;
}

const money = (cents, currency) => new Intl.NumberFormat("en-US", { style: "currency", currency }).format(cents / 100);

async function showList() {
  const { products } = await ask("query Products { products { items { name slug variants { priceWithTax } } } }");
  const card = ({ name, slug, variants }) =>
    `<li><a href="/usd/products/${slug}">${name}</a> ${money(variants[0].priceWithTax, "USD")}</li>`;
  const abroad = Object.entries({ eur: "scale", gbp: "tamper", cad: "milk-jug" }).map(
    ([currency, slug]) => `<a href="/${currency}/products/${slug}">Our pick for ${currency.toUpperCase()} shoppers</a>`,
  );
  main.innerHTML = `<h1>All products</h1><ul>${products.items.map(card).join("")}</ul>${abroad.join(" ")}`;
}

async function showProduct(currency, slug) {
  const query = `query Product($slug: String!) {
    product(slug: $slug) {
      id name description
      variants { id name sku price priceWithTax currencyCode stockLevel customFields { listPrice } }
    }
  }`;
  const { product } = await ask(query, { slug }, currency);
  const variants = product.variants.sort((a, b) => a.id - b.id);
  // As in most storefronts, a variant that does not exist gives way to the first.
  const chosen = variants.find(({ id }) => id === new URLSearchParams(location.search).get("variant")) ?? variants[0];
  const swatch = ({ id, name }) => `<a href="?variant=${id}" aria-current="${id === chosen.id}">${name}</a>`;
  const { listPrice } = chosen.customFields;
  document.title = `${product.name} | Slow Pour`;
  main.innerHTML = `
    <h1>${product.name}</h1>
    <p>
      <strong>${money(chosen.priceWithTax, chosen.currencyCode)}</strong>
      ${listPrice ? `<s>${money(listPrice, chosen.currencyCode)}</s>` : ""}
    </p>
    ${variants.length > 1 ? `<p>Size: ${variants.map(swatch).join(" ")}</p>` : ""}
    <p>${STOCK[chosen.stockLevel]}</p>
    <button ${chosen.stockLevel === "OUT_OF_STOCK" ? "disabled" : ""}>Add to cart</button>
    <p>SKU: ${chosen.sku}</p>
    <p>${product.description}</p>`;
}

const [, currency, , slug] = location.pathname.split("/");
await (slug ? showProduct(currency.toUpperCase(), slug) : showList());
