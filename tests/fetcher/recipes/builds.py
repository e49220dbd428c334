"""Ajax shops that are built in different ways, and can all be replayed."""

import json
import secrets

from aiohttp import web

from tests.fetcher.shops import Ajax, html, json_ld


class IdInPage(Ajax):
    """The id is in the static HTML alone, after those of other products. The request has a cache buster."""

    script = """json(`/api/v2/item?id=${box.dataset.id}&_=${Date.now()}`)
        .then(({item}) => show(Math.round(item.price * 100), item.stock > 0));"""

    def head(self, product):
        return f'<link rel="prefetch" data-id="{self.products[-1].id}">'

    def attributes(self, product):
        return f'data-id="{product.id}"'

    async def api(self, request):
        product = self.find(request.query["id"])
        stock = product.id % 17 + 1 if product.in_stock else 0
        return {"item": {"id": product.id, "price": product.cents / 100, "stock": stock}}


class Minimal(Ajax):
    """Ids of one digit, beside other small numbers. The endpoint, a field and an element are all called `price`."""

    script = """json(`/api/v1/price?id=${location.pathname.slice(3)}&qty=1&store=2`)
        .then(o => show(Math.round(o.price * 100), o.in_stock));"""

    def __init__(self):
        super().__init__()
        for number, product in enumerate(self.products, 1):
            product.id = number

    def url(self, product):
        return f"{self.origin}/p/{product.id}"

    def extra(self, product):
        return '<a id="price"></a>'

    async def api(self, request):
        product = self.find(request.query["id"])
        return {"id": product.id, "price": product.cents / 100, "in_stock": product.in_stock, "limit": 1}


class Jsonp(Ajax):
    """A list keyed by a prefixed id, in a script with a new callback each time. Names say nothing."""

    script = """const name = 'jQuery' + Math.floor(Math.random() * 1e9);
        window[name] = ([{p, s}]) => show(Math.round(p * 100), s === 33);
        const script = document.createElement('script');
        script.src = `/mgets?callback=${name}&skuIds=J_${config.skuid}`;
        document.head.append(script);"""

    def head(self, product):
        return f"<script>var config = {{skuid: {product.id}}};</script>"

    async def api(self, request):
        product = self.find(request.query["skuIds"][2:])
        data = [{"id": f"J_{product.id}", "p": str(product.price), "m": "999.00", "s": 33 if product.in_stock else 34}]
        return web.Response(text=f"{request.query['callback']}({json.dumps(data)});", content_type="text/javascript")


class ScriptTag(Ajax):
    """Each page has a script of its own, which holds the data."""

    script = "show(offer.cents, offer.inStock);"

    def head(self, product):
        return f'<script src="/data/{product.slug}.js"></script>'

    async def api(self, request):
        data = json.dumps(self.reply(self.find(request.path[6:-3])))
        return web.Response(text=f"var offer = {data};", content_type="text/javascript")


class PostedLookup(Ajax):
    """A read-only POST, and a price as German text."""

    currency = "EUR"
    script = """post('/api/prices/lookup', {items: [+box.dataset.article], channel: 'web'}).then(({results: [r]}) => {
        show(1, r.availability === 'AVAILABLE');
        box.querySelector('.price').textContent = r.display;
    });"""

    def attributes(self, product):
        return f'data-article="{product.id}"'

    async def api(self, request):
        (product,) = map(self.find, (await request.json())["items"])
        text = f"{product.price} €".replace(".", ",")
        return {"results": [{"display": text, "availability": "AVAILABLE" if product.in_stock else "GONE"}]}


class GraphQl(Ajax):
    """An empty shell, and one endpoint for a query with the slug inline, another query, and a mutation."""

    script = """(async () => {
        const slug = location.pathname.slice(3);
        await post('/graphql', {query: '{ menu { label } }'});
        const {data: {product}} = await post('/graphql',
            {query: `query { product(slug: "${slug}") { name sku offer { centAmount orderable } } }`});
        box.innerHTML = `<h1>${product.name}</h1><p class=price></p><p class=stock></p><button>Add to cart</button>`;
        show(product.offer.centAmount, product.offer.orderable);
        fetch('/graphql', {method: 'POST', body: JSON.stringify({query: `mutation { markSeen(slug: "${slug}") }`})});
    })();"""

    def page(self, product, request):
        return html('<html lang="en-US"><title>Shop</title><div class="product"></div><script src="/app.js"></script>')

    async def api(self, request):
        query = (await request.json())["query"]
        if query.startswith("mutation"):
            assert "Sec-Fetch-Mode" in request.headers, "a mutation was replayed"
        if "product" not in query:
            return {"data": {"menu": [{"label": "Home"}]}}
        product = self.find(query.split('"')[1])
        offer = {"centAmount": product.cents, "orderable": product.in_stock}
        return {"data": {"product": {"name": product.title, "sku": f"N{product.id}", "offer": offer}}}


class Neighbours(IdInPage):
    """One request for the product and its neighbours, which come in any order."""

    script = """const ids = [...document.querySelectorAll('[data-other]')].map(a => a.dataset.other);
        json('/api/prices?ids=' + [box.dataset.id, ...ids].sort()).then(({prices}) => {
            const own = prices.find(entry => entry.id == box.dataset.id);
            show(own.amount, own.available);
        });"""

    def extra(self, product):
        index = self.products.index(product)
        others = [self.products[(index + step) % len(self.products)] for step in (1, 2)]
        return "".join(f'<a data-other="{other.id}">{other.title}</a>' for other in others)

    async def api(self, request):
        products = map(self.find, request.query["ids"].split(","))
        return {"prices": [{"id": p.id, "amount": p.cents, "available": p.in_stock} for p in products]}


class CallForEach(Neighbours):
    """The same request for each neighbour, and then for the product."""

    script = """for (const a of document.querySelectorAll('[data-other]')) json('/api/prices?ids=' + a.dataset.other);
        json('/api/prices?ids=' + box.dataset.id).then(({prices: [own]}) => show(own.amount, own.available));"""


class Table(Ajax):
    """One file for the whole shop, keyed by slug."""

    script = "json('/prices.json').then(all => (o => show(o.now, !o.soldOut))(all[location.pathname.slice(3)]));"

    async def api(self, request):
        return {product.slug: {"now": product.cents, "soldOut": not product.in_stock} for product in self.products}


class TwoCalls(Ajax):
    """Price and stock come from different endpoints, the price by a form."""

    script = """const slug = location.pathname.slice(3);
        Promise.all([json('/ajax.php', {method: 'POST', body: new URLSearchParams({action: 'get_price', slug})}),
                     json('/api/inventory/' + slug)]).then(([price, {n}]) => show(price.value / 10, n > 0));"""

    async def api(self, request):
        if request.method == "POST":
            return {"value": self.find((await request.post())["slug"]).cents * 10}
        return {"n": 40 + self.asked(request).id % 9 if self.asked(request).in_stock else 0}


class StockInPage(Ajax):
    """The stock is in the static HTML, with an old price that a script overwrites."""

    script = """json('/api/offers/' + location.pathname.slice(3))
        .then(o => box.querySelector('.price').textContent = money(o.cents));"""

    def head(self, product):
        return json_ld(product, "199.00")

    def offer(self, product):
        return "$199.00", product.stock

    def reply(self, product):
        return {"cents": product.cents}


class Fragment(Ajax):
    """The reply is a piece of HTML."""

    script = """fetch('/fragments/' + location.pathname.slice(3)).then(reply => reply.text()).then(text => {
        box.querySelector('.price').innerHTML = text;
        box.querySelector('button').disabled = text.includes('Sold out');
    });"""

    async def api(self, request):
        product = self.asked(request)
        return html(f'<b class="amount">${product.price}</b> <i class="availability">{product.stock}</i>')


class TokenInPage(Ajax):
    """The page holds a token that goes with its session cookie."""

    script = """json('/api/offers/' + location.pathname.slice(3),
        {headers: {'X-CSRF-Token': document.querySelector('[name=csrf-token]').content}})
        .then(o => show(o.cents, o.inStock));"""

    def __init__(self):
        super().__init__()
        self.sessions = {}

    def head(self, product):
        return f'<meta name="csrf-token" content="{self.token}">'

    def page(self, product, request):
        session, self.token = secrets.token_hex(8), secrets.token_urlsafe(24)
        self.sessions[session] = self.token
        response = super().page(product, request)
        response.set_cookie("session", session)
        return response

    async def api(self, request):
        if self.sessions.get(request.cookies.get("session")) != request.headers["X-CSRF-Token"]:
            raise web.HTTPForbidden
        return await super().api(request)


class TokenFromApi(Ajax):
    """A bearer token comes from a request of its own."""

    token = "t0k3n-first"
    script = """post('/auth/guest', {}).then(({token}) => json('/api/offers/' + location.pathname.slice(3),
        {headers: {Authorization: 'Bearer ' + token}})).then(o => show(o.cents, o.inStock));"""

    async def api(self, request):
        if request.path == "/auth/guest":
            return {"token": self.token}
        if request.headers["Authorization"] != f"Bearer {self.token}":
            raise web.HTTPUnauthorized
        return await super().api(request)


class Variants(Ajax):
    """The URL selects one of the reply's variants."""

    script = """json('/api/products/' + location.pathname.slice(3)).then(({variants}) => {
        const chosen = variants.find(v => v.id == new URLSearchParams(location.search).get('variant'));
        show(chosen.price, chosen.available);
    });"""

    def url(self, product):
        return f"{super().url(product)}?variant={product.id}"

    def reply(self, product):
        own = {"id": product.id, "price": product.cents, "available": product.in_stock}
        other = {"id": product.id + 1, "price": product.cents + 500, "available": True}
        # For the products that are rendered first, the selected one happens to be the first.
        return {"variants": [own, other] if self.products.index(product) < 4 else [other, own]}


class DefaultVariant(Variants):
    """The reply names its default variant."""

    url = Ajax.url
    script = """json('/api/products/' + location.pathname.slice(3)).then(({variants, defaultId}) =>
        (v => show(v.price, v.available))(variants.find(v => v.id === defaultId)));"""

    def reply(self, product):
        return super().reply(product) | {"defaultId": product.id}


class HashRoute(Ajax):
    """The product is named in the fragment."""

    script = """json('/api/offers/' + location.hash.split('/')[2]).then(o => {
        box.querySelector('h1').textContent = o.name;
        show(o.cents, o.inStock);
    });"""

    def url(self, product):
        return f"{self.origin}/p/{self.products[0].slug}#/item/{product.id}"

    def reply(self, product):
        return super().reply(product) | {"name": product.title}


BUILDS = (
    Ajax,
    IdInPage,
    Minimal,
    Jsonp,
    ScriptTag,
    PostedLookup,
    GraphQl,
    Neighbours,
    CallForEach,
    Table,
    TwoCalls,
    StockInPage,
    Fragment,
    TokenInPage,
    TokenFromApi,
    Variants,
    DefaultVariant,
    HashRoute,
)
