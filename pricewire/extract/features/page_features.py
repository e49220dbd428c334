"""What tells one product's page from listings, home pages and error pages, with the weight of each."""

from operator import mul
from typing import NamedTuple


class PageFeatures(NamedTuple):
    """Each is a strength from 0 to 1. The comments complete "The page…"."""

    declares_product: float  # declares one product
    declares_offer: float  # declares a price for it
    og_product: float  # is called by its meta tags a product
    declares_list: float  # declares a list
    many_products: float  # declares many products
    product_template: float  # uses a shop platform's product template
    known_title: float  # has its title where a shop platform puts a product's
    listing_template: float  # uses a shop platform's listing template
    product_address: float  # has a product's address
    listing_address: float  # has a category's or a search's address
    home_address: float  # is the home page
    own_button: float  # has a buy button near the title
    many_buttons: float  # has many buy buttons
    stock_line: float  # says whether the product is in stock
    best_price: float  # has a likely price
    name_and_price: float  # has a plain price just below its heading, and no other product's
    numbered: float  # has an item number just below its heading
    cards: float  # shows many other products' prices
    cards_first: float  # shows first, after the title, the price of another product
    listing_words: float  # can be sorted and filtered
    product_words: float  # has the sections of a product page
    price_slot: float  # has an empty place for a price
    sends_home: float  # has little but a link back to the home page
    bare: float  # has nothing to buy and no place for a price
    no_heading: float  # has no heading
    form_address: float  # has the address of a form about the product, such as one for writing a review
    no_offer: float  # has a buy box that says there is no offer at present
    json_product: float  # is JSON that describes one product

    @property
    def score(self) -> float:
        """Above zero for one product's page."""
        return ANY_PAGE + sum(map(mul, self, WEIGHTS), 0.0)


ANY_PAGE = -0.5
WEIGHTS = PageFeatures(
    declares_product=2.5,
    declares_offer=1.0,
    og_product=1.5,
    declares_list=-1.5,
    many_products=-1.0,
    product_template=3.0,
    known_title=2.0,
    listing_template=-3.0,
    product_address=1.5,
    listing_address=-2.0,
    home_address=-2.5,
    own_button=1.5,
    many_buttons=-1.0,
    stock_line=1.5,
    best_price=3.0,
    name_and_price=3.0,
    numbered=2.0,
    cards=-1.5,
    cards_first=-2.0,
    listing_words=-2.5,
    product_words=1.5,
    price_slot=1.5,
    sends_home=-4.0,
    bare=-2.0,
    no_heading=-0.5,
    form_address=-30.0,
    no_offer=3.0,
    json_product=8.0,
)
