from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pricewire.observers.matching import Listing, blocking_keys, identifiers_conflict, match_pairs, quantity_of
from pricewire.observers.matching.blocking import MAX_KEY_LENGTH

LINES = Path(__file__).with_name("pairs.txt").read_text("utf-8").splitlines()
CASES = [line.split(" :: ") for line in LINES if line and not line.startswith("#")]
GTIN, OTHER_GTIN = "036000291452", "4006381333931"


def match(a, b):
    return match_pairs([(a, b)])[0]


@pytest.mark.parametrize(("expected", "a", "b"), CASES)
def test_consumer_titles(expected, a, b):
    found = match(Listing(a), Listing(b))
    holds = {"certain": found.certain, "same": found.same, "apart": not found.same, "unjoined": not found.certain}
    assert holds[expected], found


@pytest.mark.parametrize(("a", "b"), [(a, b) for expected, a, b in CASES if expected in ("certain", "same")])
def test_matching_titles_share_a_blocking_key(a, b):
    assert set(blocking_keys(Listing(a))) & set(blocking_keys(Listing(b)))


def test_goods_with_only_common_words_in_common_share_no_key():
    a, b = Listing("Black Leather Wallet for Men"), Listing("Black Running Shoes for Men")
    assert set(blocking_keys(a)).isdisjoint(blocking_keys(b))


def test_an_answer_depends_on_neither_the_other_pairs_nor_the_side():
    pairs = [(Listing(a), Listing(b)) for _, a, b in CASES]
    together = match_pairs(pairs)
    assert together == [match(a, b) for a, b in pairs]
    assert together == match_pairs((b, a) for a, b in pairs)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (GTIN, "0036000291452"),
        (GTIN, "00036000291452"),
        (GTIN, "36000291452"),
        (GTIN, " 0 36000-29145 2 "),
        ("96385074", "00000096385074"),
        ("0-306-40615-2", "9780306406157"),
    ],
)
def test_one_gtin_joins_however_it_is_written(a, b):
    left, right = Listing("Tissues", gtin=a), Listing("Mouchoirs en papier", gtin=b)
    assert match(left, right).certain
    assert blocking_keys(left)[0] == blocking_keys(right)[0]
    assert not identifiers_conflict(left, right)


@pytest.mark.parametrize("gtin", ["036000291453", "0000000000000", "1111111111", "n/a", "17"])
def test_an_invalid_gtin_neither_joins_nor_parts(gtin):
    assert not match(Listing("Steel kettle", gtin=gtin), Listing("Garden hose", gtin=gtin)).same
    assert match(Listing("Steel kettle", gtin=gtin), Listing("Steel kettle", gtin=GTIN)).certain


def test_different_gtins_outrank_everything():
    a, b = (Listing("Acme Kettle K-100", brand="Acme", mpn="K-100", gtin=gtin) for gtin in (GTIN, OTHER_GTIN))
    assert not match(a, b).same
    assert identifiers_conflict(a, b)


@pytest.mark.parametrize(
    ("a", "b", "same", "certain"),
    [
        ("Acme Phone", "Acme Phone, refurbished", False, False),
        ("Cola 330 ml", "Cola 6 x 330 ml", False, False),
        ("Acme Phone 128GB", "Acme Phone 256GB", True, False),
        ("Acme Phone Blue", "Acme Phone Navy", True, True),
    ],
)
def test_attributes_against_one_gtin(a, b, same, certain):
    found = match(Listing(a, gtin=GTIN), Listing(b, gtin=GTIN))
    assert (found.same, found.certain) == (same, certain)


def test_brand_and_mpn_join():
    kettle = Listing("Kettle", brand="Acme Inc.", mpn="K-100/B")
    assert match(kettle, Listing("Wasserkocher", brand="ACME", mpn="k100b")).certain
    assert not match(kettle, Listing("Wasserkocher", brand="Zenith", mpn="k100b")).certain


def test_sizes_under_one_mpn_stay_apart():
    assert not match(*(Listing(f"Runner size {size}", brand="Acme", mpn="R-100") for size in (42, 43))).same


SIZES = [
    ("Chemex Classic Coffeemaker – 6 Cup", "Chemex Classic Coffeemaker – 8 Cup"),
    ("Chemex 6-Cup Classic Glass Pour-Over", "Chemex Kaffeekaraffe für 8 Tassen"),
    ("Hario 咖啡壶 2杯", "Hario 咖啡壶 4杯用"),
    ("Norrby Dome Tent, 2 Person", "Norrby 3-person dome tent"),
    ("Norrby Sofa 2-Sitzer", "Norrby 3 seater sofa"),
    ("Norrby Tee – Red / M", "Norrby Tee – Blue / L"),
    ("Norrby Tee – XL", "Norrby Tee – XXL"),
    ("Norrby Hundebett klein", "Norrby Hundebett groß"),
    ("Norrby Duvet Single", "Norrby Duvet Double"),
    ("Norrby Runner – 42", "Running shoe Runner by Norrby (43)"),
    ("Norrby Runner 42", "Norrby Runner 42.5"),
    ("Norrby Jeans 32/32", "Norrby Jeans 32/34"),
    ("Norrby Bra 34B", "Norrby Bra 34C"),
    ("Norrby Sketchbook A4", "Norrby Sketchbook A5"),
    ("Norrby Frying Pan 24 cm", "Norrby Frying Pan 28 cm"),
    ("Norrby Rack for 12 Candles", "Norrby Rack, 24 candles, brass"),
    ("Norrby Sleepsuit 3-6 Months", "Norrby Sleepsuit 6-9 Months"),
]


@pytest.mark.parametrize(("a", "b"), SIZES)
@pytest.mark.parametrize("shared", [{}, {"gtin": GTIN}, {"brand": "Norrby", "mpn": "NB-10042"}], ids=str)
def test_sizes_are_never_certain_whatever_they_share(a, b, shared):
    assert not match(Listing(a, **shared), Listing(b, **shared)).certain


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Chemex Classic – 8 Cup", "Chemex Karaffe, 8 Tassen"),
        ("Chemex Classic – 8 Cup", "Chemex Classic"),
        ("Norrby Tee – M", "Norrby Tee, Medium"),
        ("Norrby Hundebett groß", "Norrby Dog Bed, Large"),
        ("Norrby TV 55 inch Full HD 2024", 'Norrby 55" (139 cm) Smart Media Fernseher, 3 HDMI'),
    ],
)
def test_one_size_in_other_words_joins_by_its_gtin(a, b):
    assert match(Listing(a, gtin=GTIN), Listing(b, gtin=GTIN)).certain


@pytest.mark.parametrize(
    "code", ["2001234567893", "2912345678906", "212345678909", "412345678903", "20123451", "01234565", "12001234567890"]
)
def test_an_in_store_barcode_counts_only_in_its_shop(code):
    cheese, hose = Listing("Cheddar", gtin=code, shop="a"), Listing("Garden hose", gtin=code, shop="b")
    assert not match(cheese, hose).same
    assert not match(Listing("Cheddar", gtin=code), Listing("Garden hose", gtin=code)).same
    assert not identifiers_conflict(cheese, Listing("Cheddar", gtin=GTIN, shop="b"))
    assert match(cheese, Listing("Fromage", gtin=code, shop="a")).reason == "same GTIN"


def test_placeholders_are_not_identifiers():
    assert not match(*(Listing(title, brand="Acme", mpn="Does Not Apply") for title in ("Kettle", "Garden hose"))).same


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ({"brand": "Acme"}, {"brand": "Zenith"}),
        ({"mpn": "K-100"}, {"mpn": "K-200"}),
        ({"price": Decimal(20)}, {"price": Decimal(200)}),
    ],
)
def test_one_title_is_not_enough_against_other_fields(a, b):
    assert not match(Listing("Steel kettle 1.7 l", **a), Listing("Steel kettle 1.7 l", **b)).certain


@pytest.mark.parametrize(
    ("a", "b", "conflict"),
    [
        (Listing(mpn="K-100"), Listing(mpn="K-200"), True),
        (Listing(mpn="K-100"), Listing(mpn="k100.eu"), False),
        (Listing(mpn="K-100", gtin=GTIN), Listing(mpn="K-200", gtin=GTIN), False),
        (Listing(gtin=GTIN), Listing(mpn="K-200"), False),
    ],
)
def test_identifiers_conflict(a, b, conflict):
    assert identifiers_conflict(a, b) is conflict


def test_nothing_matches_nothing():
    assert not match(Listing(), Listing()).same
    assert blocking_keys(Listing()) == []


FRAGMENTS = [*'0123456789 .,/x*-"|+%²٣½十用装個黒\0\ud800', "000", "ml", "kg", "gb", "pack", "size ", " for ", "&#"]
TEXT = st.none() | st.text(max_size=30) | st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join)
LISTINGS = st.builds(
    Listing,
    TEXT,
    TEXT,
    TEXT,
    TEXT,
    TEXT,
    st.sampled_from([None, Decimal("NaN"), Decimal("1e999")]) | st.decimals(allow_nan=False),
)


@settings(deadline=None, max_examples=200)
@given(LISTINGS, LISTINGS)
def test_any_text_gets_an_answer(a, b):
    found = match(a, b)
    assert 0 <= found.score <= 1
    assert found.same or not found.certain
    assert all(len(key.encode().decode()) <= MAX_KEY_LENGTH and "\0" not in key for key in blocking_keys(a))
    assert (quantity := quantity_of(a.title)) is None or quantity.amount > 0
