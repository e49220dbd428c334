async function showOffer(product) {
  const response = await fetch(`/api/offers/${encodeURIComponent(product.dataset.slug)}`);
  const { price, inStock } = await response.json();
  const money = new Intl.NumberFormat("en-US", { style: "currency", currency: price.currency });
  product.querySelector(".price").textContent = money.format(price.cents / 100);
  product.querySelector(".stock").textContent = inStock ? "In stock" : "Out of stock";
  product.querySelector("button").disabled = !inStock;
}

showOffer(document.querySelector(".product"));
