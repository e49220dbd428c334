"""Every sign that is weighed: its weight, and the words in which `explain` gives it.

After a change, run `python -m training.prices`: it scores these weights, and trained ones beside them.
"""

from typing import NamedTuple


class Signal(NamedTuple):
    weight: float
    reason: str


def _signals(rows: str) -> dict[str, Signal]:
    fields = (row.split(None, 2) for row in rows.strip().splitlines())
    return {name: Signal(float(weight), reason) for name, weight, reason in fields}


# Is this amount the price? A candidate whose weights sum to less than zero loses to "no price".
PRICE_SIGNALS = _signals("""
text                 -1.5  shown in the text
near_title            3.0  near the title
before_title         -1.0  before the title
in_title_block        1.5  in the same block as the title
in_title             -5.0  part of the product's name
no_title              1.0  no title to measure from
first_after_title     1.0  the first plain amount after the title
later_amount         -0.5  other amounts are nearer to the title
near_button           1.5  near the buy button
last_before_button    0.5  the last plain amount before the buy button
only_amount           1.0  the only amount in the product's part of the page
repeated              0.5  shown more than once
named_price           1.0  its element is named as a price
named_current         0.8  its element is named or styled as the current price
named_former         -1.0  its element is named as a former or list price
named_former_beside  -2.5  a lower price stands beside this one, which is named as former
before_discount      -3.0  the percentage beside it is taken off this amount
named_regular        -0.1  its element is named as the regular price
regular_beside       -1.0  a lower price stands beside this one, which is named as regular
named_saving         -1.5  its element is named as a saving
named_aside          -1.5  its element is named as a fee, a unit price or a special offer
named_net            -1.5  its element is named as a price before tax
named_main            0.5  in an element named as the product's details
known_place           2.5  where this shop platform puts the price
bold                  0.4  in bold
small                -0.7  in small print
no_sign              -1.5  has no currency sign
written               1.0  written by a script after the page was served
struck               -6.0  struck out
hidden               -3.0  hidden
in_card              -4.0  in a card or link that leads to another page
in_related           -3.5  among related products
after_link           -1.0  follows a link to another page
after_heading        -1.0  under a heading of its own
after_sold_out       -6.0  in a later section, and the product is sold out
in_list              -0.7  in a carousel or list
like_others          -1.5  one of many amounts in the same markup
in_chrome            -2.0  in a header, footer, menu or banner
in_banner            -4.0  in a sentence above the product's part of the page
in_sidebar           -0.7  in a sidebar
outside_main         -4.0  outside the main content
in_overlay           -1.0  in a pop-up
in_prose             -1.0  in a description or review
in_option            -1.5  one of a list of choices
in_chosen_option      2.0  in the choice that is selected
beside_checkbox      -3.0  beside a box that is not ticked
wordy                -2.5  in a sentence
proviso              -2.5  has words beside it that a plainer amount near it lacks
label_price           0.8  labelled as the price
label_current         1.2  labelled as the current price
label_regular         0.3  labelled as the regular price
label_former         -1.5  labelled as a former or list price
label_former_beside  -3.5  a lower price stands beside this former one
label_saving         -4.5  labelled as a saving
label_instalment     -4.5  labelled as an instalment
label_unit           -3.5  a price per unit of measure
label_piece          -0.3  a price per piece
piece_of_pack        -4.0  one piece's share of an amount near it
label_member         -4.0  needs a membership
label_conditional    -3.0  needs a coupon, a subscription or a trade-in
label_net            -3.0  before tax
label_gross           1.0  includes tax
label_tax             0.0  has a word for tax beside it
label_open            1.0  labelled as the price for everyone
label_new             0.5  labelled as the price of a new item
label_delivery       -4.5  labelled as the cost of delivery
label_threshold      -4.0  a threshold, as for free delivery
label_extra          -4.0  labelled as an optional extra or a fee
label_used           -3.5  for a used item or from other sellers
label_opening        -3.0  an auction's opening bid or estimate
label_bulk           -2.5  for a larger quantity
label_total          -2.0  labelled as a basket's total
label_from           -0.5  a starting price
label_range_end      -2.0  the top of a range
sole_condition        2.5  no unconditional price is shown near it
beside_struck         1.5  lower than the former price beside it
higher_of_pair       -0.8  the higher of two amounts side by side
difference           -2.0  the difference between two amounts near it
sum_of_others        -2.0  the sum of two amounts near it
net_of_neighbour     -1.5  an amount near it is this one plus tax
exact_share          -2.0  an exact share of an amount near it, as instalments are
conversion           -2.0  follows an amount in another currency
much_lower           -1.5  a small fraction of an amount near it
agrees_schema         3.0  the product's structured data has the same amount
agrees_meta           1.5  the meta tags have the same amount
agrees_state          1.5  the page's embedded state has the same amount
differs              -1.0  the structured data has another amount, which is shown too
other_product        -1.5  the structured data gives this amount to another product
selected_by_url       4.0  the price of the variant that the URL selects
selected_by_page      1.5  the price of the variant that the page selects
other_variant        -1.5  the price of a variant that the page does not select
unasked_variant      -8.0  the price of a variant that the URL does not select
agrees_range          1.0  one end of the range in the structured data
declared_condition   -3.5  declared as a used, member, unit, bulk or pre-tax price
json-ld               3.0  declared in JSON-LD
microdata             3.0  declared in microdata
rdfa                  3.0  declared in RDFa
meta                  2.0  declared in meta tags
state                 1.5  found in the page's embedded state
not_own              -7.0  declared for another product
one_of_many          -1.5  one of several offers with different prices
first_offer           0.8  the first of the offers
offer_sold_out       -0.7  sold out while other offers are not
lowest_of_range      -3.5  the bottom of a range
unit_unknown         -3.0  a whole number that may count cents
shown_plainly         2.0  the page shows this amount
shown_otherwise      -4.5  the page shows this amount only as a former, conditional or other price
overwritten          -4.0  a script has since written another price
not_shown            -2.5  the page shows another price, and not this one
""")

# Is this one product's page? It is if the weights sum to more than zero.
PAGE_SIGNALS = _signals("""
page                 -0.5  any page
declares_product      2.5  declares one product
declares_offer        1.0  declares a price for it
og_product            1.5  its meta tags call it a product
declares_list        -1.5  declares a list
many_products        -1.0  declares many products
product_template      3.0  uses a shop platform's product template
known_title           2.0  has its title where a shop platform puts a product's
listing_template     -3.0  uses a shop platform's listing template
product_address       1.5  has a product's address
listing_address      -2.0  has a category's or a search's address
home_address         -2.5  is the home page
own_button            1.5  has a buy button near the title
many_buttons         -1.0  has many buy buttons
stock_line            1.5  says whether the product is in stock
best_price            3.0  has a likely price
name_and_price        3.0  has a plain price just below its heading, and no other product's
numbered              2.0  has an item number just below its heading
cards                -1.5  shows many other products' prices
cards_first          -2.0  the first price after the title is another product's
listing_words        -2.5  can be sorted and filtered
product_words         1.5  has the sections of a product page
price_slot            1.5  has an empty place for a price
sends_home           -4.0  has little but a link back to the home page
bare                 -2.0  has nothing to buy and no place for a price
no_heading           -0.5  has no heading
""")
