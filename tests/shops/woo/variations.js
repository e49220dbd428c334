// Shows the chosen variation's price, stock and SKU. The product's price range stays where it is.
for (const form of document.querySelectorAll(".variations_form")) {
  const listed = JSON.parse(form.dataset.product_variations);
  const lists = [...form.querySelectorAll(".variations select")];
  const details = form.querySelector(".single_variation");
  const button = form.querySelector(".single_add_to_cart_button");
  const sku = document.querySelector(".product_meta .sku");
  const productSku = sku.textContent;

  const matching = () => listed.find(({ attributes }) => lists.every((list) => attributes[list.name] === list.value));

  const ask = async () => {
    const body = new URLSearchParams(lists.map((list) => [list.name, list.value]));
    body.set("product_id", form.dataset.product_id);
    const url = wc_add_to_cart_variation_params.wc_ajax_url.replace("%%endpoint%%", "get_variation");
    return (await fetch(url, { method: "POST", body })).json();
  };

  const show = (variation) => {
    form.elements.variation_id.value = variation ? variation.variation_id : 0;
    sku.textContent = variation ? variation.sku : productSku;
    details.innerHTML = variation
      ? `<div class="woocommerce-variation-price">${variation.price_html}</div>
         <div class="woocommerce-variation-availability">${variation.availability_html}</div>`
      : "";
    // The button is disabled by a class alone, and only a while after the price is shown.
    setTimeout(() => {
      button.classList.toggle("disabled", !variation?.is_in_stock);
      button.classList.toggle("wc-variation-selection-needed", !variation);
      button.classList.toggle("wc-variation-is-unavailable", Boolean(variation) && !variation.is_in_stock);
    }, 300);
  };

  const update = async () => {
    form.querySelector(".wc-no-matching-variations")?.remove();
    // An option that no listed variation has is taken out, so a deleted variation's URL shows nothing chosen.
    for (const list of listed ? lists : []) {
      const unused = ({ value }) => value && !listed.some(({ attributes }) => attributes[list.name] === value);
      [...list.options].filter(unused).forEach((option) => option.remove());
    }
    if (!lists.every((list) => list.value)) return show(null);
    const variation = listed ? matching() : await ask();
    show(variation);
    if (!variation) {
      const notice = '<p class="wc-no-matching-variations woocommerce-info">No product matches this choice.</p>';
      details.insertAdjacentHTML("afterend", notice);
    }
  };

  form.addEventListener("change", update);
  setTimeout(update, 100);
}
