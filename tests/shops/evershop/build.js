// Builds EverShop's storefront, after two edits to its source.
import { readFileSync, writeFileSync } from "node:fs";

const dist = "./node_modules/@evershop/evershop/dist";

function edit(file, before, after) {
  const source = readFileSync(`${dist}/${file}`, "utf8");
  if (!source.includes(before)) throw new Error(`${file} no longer has ${before}`);
  writeFileSync(`${dist}/${file}`, source.replace(before, after));
}

// Merely importing Stripe's package makes a page load a script from Stripe. Its "pure" entry does not.
edit("modules/stripe/pages/frontStore/checkout/Stripe.js", "'@stripe/stripe-js'", "'@stripe/stripe-js/pure/index.js'");
// No test opens the admin pages, which take long to build and send a survey to EverShop.
edit("lib/webpack/isBuildRequired.js", "route.isApi ||", "route.isApi || route.isAdmin ||");

await import(`${dist}/bin/build/index.js`);
