// Fills an empty database with the catalogue in the first argument, then serves Vendure and the storefront.
const path = require("node:path");
const express = require("express");
const vendure = require("@vendure/core");

const { env } = process;
const catalogue = JSON.parse(process.argv[2]);
const cents = (amount) => amount && Math.round(Number(amount) * 100);
const named = (name, more) => [{ languageCode: "en", name, ...more }];

const storefront = express.Router();
// Requests wait until the catalogue is whole.
storefront.use((request, response, next) => started.then(() => next()));
const files = path.join(__dirname, "storefront");
storefront.use("/assets", express.static(files, { maxAge: "1y", immutable: true }));
storefront.get(["/", "/:currency/products/:slug"], (_, response) => response.sendFile("index.html", { root: files }));

const config = {
  apiOptions: { hostname: "127.0.0.1", port: Number(env.PORT), middleware: [{ route: "/", handler: storefront, beforeListen: true }] },
  // The default, bcrypt, needs a binary that its install script would download.
  authOptions: { cookieOptions: { secret: "for tests only" }, passwordHashingStrategy: { hash: async (text) => text, check: async (a, b) => a === b } },
  dbConnectionOptions: {
    type: "postgres",
    synchronize: true,
    host: env.DB_HOST,
    port: Number(env.DB_PORT),
    username: env.DB_USER,
    password: env.DB_PASSWORD,
    database: env.DB_NAME,
  },
  paymentOptions: { paymentMethodHandlers: [] },
  customFields: { ProductVariant: [{ name: "listPrice", type: "int" }] },
};

async function openShop(app) {
  await app.get(vendure.Populator).populateInitialData({
    defaultLanguage: "en",
    defaultZone: "Americas",
    countries: [{ name: "United States", code: "US", zone: "Americas" }],
    taxRates: [{ name: "Standard", percentage: 20 }],
    shippingMethods: [],
    paymentMethods: [],
    collections: [],
  });
  const context = () => app.get(vendure.RequestContextService).create({ apiType: "admin" });
  const ctx = await context();
  const availableCurrencyCodes = [...new Set(catalogue.map((entry) => entry.currency ?? "USD"))];
  await app.get(vendure.ChannelService).update(ctx, { id: ctx.channelId, pricesIncludeTax: true, availableCurrencyCodes });
  return context();
}

async function addProduct(app, ctx, { name, slug, currency, items }) {
  const products = app.get(vendure.ProductService);
  const variants = app.get(vendure.ProductVariantService);
  const product = await products.create(ctx, { translations: named(name, { slug, description: "Ships in two days." }) });
  const options = [];
  if (items[0].size) {
    const group = await app.get(vendure.ProductOptionGroupService).create(ctx, { code: `${slug}-size`, translations: named("Size") });
    for (const { sku, size } of items) {
      options.push(await app.get(vendure.ProductOptionService).create(ctx, group.id, { code: sku, translations: named(size) }));
    }
    await products.addOptionGroupToProduct(ctx, product.id, group.id);
  }
  for (const [index, item] of items.entries()) {
    const [variant] = await variants.create(ctx, [
      {
        productId: product.id,
        sku: item.sku,
        translations: named(item.size ?? name),
        optionIds: item.size ? [options[index].id] : [],
        // Where there is a second currency, the catalogue's price is in that, and the dollar price is another.
        price: cents(item.price) + (currency ? 700 : 0),
        stockOnHand: item.stock,
        trackInventory: "TRUE",
        customFields: { listPrice: cents(item.list_price) },
      },
    ]);
    if (currency) await variants.createOrUpdateProductVariantPrice(ctx, variant.id, cents(item.price), ctx.channelId, currency);
  }
}

async function start() {
  const app = await vendure.bootstrap(config);
  const ctx = await openShop(app);
  for (const entry of catalogue) await addProduct(app, ctx, entry);
}

const started = start();
