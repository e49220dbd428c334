"""Replies that hold other variants or products, beside the one that the page shows."""

import pytest

from tests.fetcher.recipes.builds import IdInPage
from tests.fetcher.rig import learned, read_rightly
from tests.fetcher.shops import OFFER, Ajax, Shop, html, serving

pytestmark = pytest.mark.asyncio(loop_scope="module")


class Cheapest(Ajax):
    script = OFFER + ".then(o => show(Math.min(...o.sellers.map(seller => seller.price))));"

    def reply(self, product):
        sellers = [{"price": product.cents}, {"price": product.cents + 300}]
        return {"sellers": sellers if product.cents % 2 else sellers[::-1]}


class SelectedOption(Ajax):
    script = OFFER + ".then(o => show(o.variants.find(v => v.id == box.querySelector('select').value).price));"

    def extra(self, product):
        options = [f'<option value="{product.id}" selected>M</option>', f'<option value="{product.id + 1}">L</option>']
        return f"<select>{''.join(options if product.cents % 2 else options[::-1])}</select>"

    def reply(self, product):
        variants = [{"id": product.id, "price": product.cents}, {"id": product.id + 1, "price": product.cents + 300}]
        return {"variants": variants if product.cents % 2 else variants[::-1]}


@pytest.mark.parametrize("build", [Cheapest, SelectedOption])
async def test_the_first_entry_is_not_taken_for_the_right_one(rig, build):
    async with build().open() as shop:
        first, _ = await learned(rig, shop)
        first.cents += 301
        assert await read_rightly(rig, shop, [first] * 2) == ["browser", "replay"]


async def test_a_neighbour_with_the_same_price_is_not_taken_for_the_product(rig):
    class Recommending(Shop):
        script = "json('/api/more/' + location.pathname.slice(3));"

        async def api(self, request):
            return [{"name": "Other", "price": 19.99}, {"name": "Another", "price": 5}]

    async with Recommending().open() as shop:
        for product in shop.products[:3]:
            product.cents = 1999
        first, _ = await learned(rig, shop)
        first.cents = 2399
        await read_rightly(rig, shop, [first])


async def test_a_reply_about_another_product_is_not_believed(rig):
    class Confused(IdInPage):
        confused = False

        def find(self, key):
            replaying = "Sec-Fetch-Mode" not in self.requests[-1].headers and "id" in self.requests[-1].query
            return self.products[4] if self.confused and replaying else super().find(key)

    async with Confused().open() as shop:
        first, _ = await learned(rig, shop)
        shop.confused = True
        assert await read_rightly(rig, shop, [first]) == ["browser"]


async def test_a_choice_in_the_url_that_only_a_script_prices(rig):
    class Surcharge(Ajax):
        script = OFFER + ".then(o => show(o.cents + (location.search === '?size=xl' ? 400 : 0)));"

        def url(self, product):
            return super().url(product) + "?size=m"

    async with Surcharge().open() as shop:
        product = (await learned(rig, shop))[0]
        for _ in range(2):
            assert (await rig.read(shop.url(product).replace("=m", "=xl"))).price == product.price + 4


CHOICES = {
    "a list": ('<select id="z"><option>S</option><option{L}>L</option></select>', " selected", "z.value"),
    "radio buttons": (
        '<input type="radio" name="size" value="S"{S}><input type="radio" name="size" value="L"{L}>',
        " checked",
        "document.querySelector(':checked').value",
    ),
    "swatches": (
        '<a class="swatch{S}" data-value="S">S</a><a class="swatch{L}" data-value="L">L</a>',
        " active",
        "document.querySelector('.active').dataset.value",
    ),
    "a data attribute": ('<div id="z" data-size="{size}"></div>', "", "z.dataset.size"),
    "a list beside another": (
        '<select name="colour"><option>Red</select><select id="z"><option>S<option{L}>L</select>',
        " selected",
        "z.value",
    ),
    "a hidden input": ("<input type=hidden id=z name=size value={size}>", "", "z.value"),
}


@pytest.mark.parametrize("control", CHOICES)
async def test_the_variant_that_the_page_has_chosen_is_not_taken_for_the_first(rig, control):
    markup, mark, chosen = CHOICES[control]
    large = set()

    class Sizes(Ajax):
        script = OFFER + f".then(o => show(o.variants.find(v => v.size == {chosen}).price));"

        def extra(self, product):
            size = "L" if product.id in large else "S"
            return markup.format(size=size, **{"S": "", "L": "", size: mark})

        def reply(self, product):
            small = product.cents - 500 * (product.id in large)
            colours = {"Red": 0, "Blue": 2000} if "colour" in markup else {"Red": 0}
            variants = [
                {"colour": colour, "size": size, "price": small + more + dearer}
                for colour, dearer in colours.items()
                for size, more in (("S", 0), ("L", 500))
            ]
            return {"variants": variants}

    async with Sizes().open() as shop:
        product, _ = await learned(rig, shop)
        large.add(product.id)
        product.cents += 500
        assert await read_rightly(rig, shop, [product] * 2) == ["browser", "replay"]


async def test_a_deleted_variant_with_an_id_that_the_page_does_not_show_is_gone(rig):
    articles = {"10": ("PRS-101", 27), "12": ("PRS-103", 55)}

    async def product(request):
        sku, price = articles.get(request.query.get("size"), articles["10"])
        return html(f"<h1>French press</h1><p class=price>${price}.00</p><button>Add to cart</button><p>SKU: {sku}</p>")

    async with serving(product) as origin:
        url = f"{origin}/press?size=12"
        assert (await rig.read(url)).price == 55
        articles["12"] = ("PRS-204", 50)
        assert (await rig.read(url)).price == 50
        del articles["12"]
        assert (await rig.read(url)).status == "gone"
