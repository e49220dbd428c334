"""The script of a generated shop. It holds only the code that the shop's design needs."""

import json

from tests.fetcher.recipes.generated.design import IN_PAGE, IN_REPLIES
from tests.fetcher.recipes.generated.notations import DATES, PRICES, SIGNS, STOCKS

_MENU = "document.querySelector('.menu-button').onclick = () => document.body.classList.toggle('menu-open');"
_DECODE = r"""const decode = text => /^[[{]|^(true|false|null)$/.test(text) ? JSON.parse(text) : text;
const decodeAll = pairs => Object.fromEntries(pairs.map(([name, text]) => [name, decode(text)]));"""
_PAGE_SOURCES = {
    "meta": "decodeAll([...document.querySelectorAll('meta[name^=app-]')].map(m => [m.name.slice(4), m.content]))",
    "attribute": "decodeAll(Object.entries(box.dataset))",
    "input": "decodeAll([...box.querySelectorAll('input[type=hidden]')].map(input => [input.name, input.value]))",
    "json": "JSON.parse(document.getElementById('page-data').textContent).props",
    "variable": "window.pageModel",
    "cookie": "JSON.parse(decodeURIComponent(document.cookie.match(/view=([^;]*)/)[1]))",
    "script": "window.shopData[id]",
}
_TOKENS = {
    "page token": "document.querySelector('meta[name=api-token]').content",
    "handshake": "(await (await fetch('/api/session')).json()).token",
}
_TRANSPORTS = {
    "get": "fetch(`${api}/${path}?${new URLSearchParams(query)}`, {headers})",
    "post": "fetch(`${api}/${path}`, {method: 'POST', headers, body: JSON.stringify(query)})",
    "graphql": """fetch(`${api}/graphql`, {method: 'POST', headers, body: JSON.stringify(
    {query: 'query Get($id: ID!, $path: String!) { node(id: $id, path: $path) }', variables: {...query, path}})})""",
    "jsonp": """new Promise(resolve => {
    const callback = 'on_' + path.replaceAll('-', '_');
    window[callback] = body => resolve({json: () => body});
    const src = `${api}/${path}?${new URLSearchParams({...query, callback, token})}`;
    document.head.append(Object.assign(document.createElement('script'), {src}));
  })""",
}
_DISCOUNTS = {
    "promotions": "for (const p of discount.promotions) if (p.kind === 'markdown') cents = less(cents, p.percent);",
    "overrides": "if (id in discount.overrides) cents = toCents(discount.overrides[id]);",
    "sale price": "if (discount.special) cents = toCents(discount.special);",
    "percent": "cents = less(cents, discount.adjustment);",
    "flag": "if (discount.campaign) cents = toCents(discount.campaign_price);",
}
_CHOICES = {
    "first": "variants[0]",
    "cheapest": "variants.reduce((a, b) => toCents(b[priceKey]) < toCents(a[priceKey]) ? b : a)",
    "first in stock": "variants.find(v => canBuy(listed(stock).find(s => s.id === v.id))) ?? variants[0]",
    "flagged": "variants.find(v => v.preselected)",
}
_AMOUNT = "(cents / 100).toLocaleString('%s', {minimumFractionDigits: 2})"
_DISPLAYS = {
    "sign first": "signs[currency] + " + _AMOUNT % "en-US",
    "sign last": _AMOUNT % "de-DE" + " + ' ' + signs[currency]",
    "code": _AMOUNT % "en-US" + " + ' ' + currency",
}


def storefront_script(design, catalog, api_version):
    lines = [
        _MENU,
        "const box = document.querySelector('.buy-box'), id = location.pathname.split('-').pop(), sources = {};",
        *_extras(design),
        *([_DECODE] if design.sources & set(IN_PAGE) else ()),
        *(f"sources['{name}'] = {code};" for name, code in _PAGE_SOURCES.items() if name in design.sources),
        *_requests(design, api_version),
        *_choice(design),
        *_stock(design),
        *_price(design, catalog),
    ]
    return "(async () => {\n" + "\n".join(lines) + "\n})();"


def _extras(design):
    if "beacon" in design.noises:
        yield "navigator.sendBeacon('/collect', JSON.stringify({id, visit: Math.random()}));"
    if "recommendations reply" in design.noises:
        yield """fetch(`/api/related?id=${id}`).then(reply => reply.json()).then(({items}) => {
  document.querySelector('.also-viewed ul').innerHTML = items.map(({url, name, price}) =>
    `<li class="card"><a href="${url}">${name}</a> <span class="card-price">${price}</span></li>`).join('');
});"""


def _selected_id(design):
    if design.variant == "url":
        return "new URLSearchParams(location.search).get('variant')"
    return f"sources['{design.variant}'].selected"


def _requests(design, api_version):
    if not design.sources & set(IN_REPLIES):
        return
    yield f"const api = '/api/v{api_version}', token = {_TOKENS.get(design.session, repr(''))};"
    yield "const headers = {Accept: 'application/json', ...(token && {'X-Session': token})}, query = {id};"
    if design.variants == "asked" and design.variant != "text":
        yield f"query.variant = {_selected_id(design)};"
    if "cache buster" in design.noises:
        yield "query._ = Date.now();"
    yield f"const ask = (path, query) => {_TRANSPORTS[design.transport]};"
    if design.sources & {"reply", "header"}:
        yield "const reply = await ask('offer', query);\nsources.reply = (await reply.json()).data;"
    if "header" in design.sources:
        yield "sources.header = JSON.parse(reply.headers.get('X-Offer'));"
    if "second reply" in design.sources:
        yield f"sources['second reply'] = (await (await ask('{design.second_path}', query)).json()).data;"
    if "catalog reply" in design.sources:
        yield "sources['catalog reply'] = (await (await ask('catalog', {})).json()).data.find(p => p.id == id);"


def _choice(design):
    """Defines `offer` and `stock`: the objects that hold the price and the stock."""
    yield f"const priceKey = '{design.price_key}', toCents = x => {PRICES[design.price_notation].read};"
    yield f"const canBuy = x => {STOCKS[design.stock_notation].read};"
    yield f"let offer = sources['{design.price}'], stock = sources['{design.stock}'];"
    if design.variants not in ("list", "keyed"):
        return
    entries = "Object.entries(x.variants).map(([id, v]) => ({id, ...v}))"
    yield f"const listed = x => {entries if design.variants == 'keyed' else 'x.variants'}, variants = listed(offer);"
    yield f"offer = {_CHOICES.get(design.variant) or f'variants.find(v => v.id === {_selected_id(design)})'};"
    if design.stock != "text":
        yield "stock = listed(stock).find(v => v.id === offer.id);"


def _stock(design):
    if design.stock != "text":
        yield f"const available = {'stock.variants.some(canBuy)' if design.variants == 'sizes' else 'canBuy(stock)'};"
        yield "box.querySelector('.stock').textContent = available ? 'In stock' : 'Out of stock';"
        yield "box.querySelector('.add-to-cart').disabled = !available;"


def _price(design, catalog):
    discounts = design.discount_form != "none" and design.discount != "text"
    if design.price == "text" and not discounts and not catalog.surcharge:
        return
    yield "const label = box.querySelector('.price'), less = (cents, off) => Math.floor(cents * (100 - off) / 100);"
    if design.price == "text":
        yield r"let cents = Number(label.textContent.replace(/\D/g, ''));"
    else:
        yield "let cents = offer[priceKey] === null ? 0 : toCents(offer[priceKey]);"
    yield "if (!cents) return label.textContent = 'Price on request';"
    if discounts:
        yield f"const discount = sources['{design.discount}'];"
        yield _DISCOUNTS.get(design.discount_form) or _dated_discount(design)
    if catalog.surcharge:
        yield f"cents = less(cents, {-catalog.surcharge});"
    if design.currency == "declared":
        yield f"label.textContent = '$' + {_AMOUNT % 'en-US'};"
        return
    currency = repr(catalog.currency) if design.currency == "text" else f"sources['{design.currency}'].currency"
    yield f"const signs = {json.dumps(SIGNS)}, currency = {currency};"
    yield f"label.textContent = {_DISPLAYS[design.display]};"


def _dated_discount(design):
    running = "start <= now && now < end"
    if design.date_notation == "time of day":
        running = "(now - start) % 864e5 < (end - start + 864e5) % 864e5"
    return f"""if (discount.sale) {{
  const now = {"Number(discount.now)" if design.clock == "server" else "Date.now()"};
  const [start, end] = [discount.sale.saleValidFrom, discount.sale.saleValidTill]
    .map(x => {DATES[design.date_notation].read});
  if ({running}) cents = less(cents, discount.sale.percent);
}}"""
