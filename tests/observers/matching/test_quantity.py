import pytest

from pricewire.observers.matching import quantity_of


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Rice 2.5kg", "2.5 kg"),
        ("Coffee 12 oz", "0.340194 kg"),
        ("Sugar 1 1/2 lb", "0.680389 kg"),
        ("Nutella 1.000 g", "1 kg"),
        ("Flour 1,000 g", "1 kg"),
        ("Mehl 1,250 kg", "1.25 kg"),
        ("Eau 1 000 ml", "1 l"),
        ("Молоко 1,5 л", "1.5 l"),
        ("Cola 6 x 330ml", "1.98 l"),
        ("Cola 330 ml (Pack of 6)", "1.98 l"),
        ("Wine 75cl x 6", "4.5 l"),
        ("Beer 2 x 6 x 330ml", "3.96 l"),
        ("Beer 6 x 330 ml (1.98 l)", "1.98 l"),
        ("Bier 24 Dosen à 0,33 l", "7.92 l"),
        ("Water 16.9 fl oz (500 ml), 24 Pack", "12 l"),
        ("Soap 3-in-1 250ml", "0.25 l"),
        ("Whey 2 lb, 24g protein", "0.907185 kg"),
        ("农夫山泉 550ml*24瓶", "13.2 l"),
        ("大米5kg*2袋", "10 kg"),
        ("天然水 ２Ｌ×９本", "18 l"),
        ("3M Tape 50m", "50 m"),
        ("Foil 30cm x 10m", "10 m"),
        ("Socken 3er Pack", "3 piece"),
        ("Wipes 80 count, 3 pack", "240 piece"),
        ("Vitamin C 500mg 90 tablets", "90 piece"),
        ("Tea 50 bags 125g", "50 piece"),
        ("Nappies Size 4 (9-14 kg), 120 count", "120 piece"),
        ("Eggs 1 dozen", "12 piece"),
    ],
)
def test_quantity(title, expected):
    quantity = quantity_of(title)
    assert f"{quantity.amount} {quantity.unit}" == expected


@pytest.mark.parametrize(
    "title",
    [
        None,
        "",
        "TV 55 inch",
        "iPhone 15 5G 128GB",
        "华为手机 256G",
        "Canon 70-200mm f/4L",
        "Bed 140x200 cm",
        "Levi's 32W x 34L",
        "Watch 100m water resistant",
        "Dog harness up to 30 kg",
        "Shampoo 250 ml + Conditioner 200 ml",
        "Water 0 ml",
        "Pack of 0",
    ],
)
def test_no_quantity_is_better_than_a_wrong_one(title):
    assert quantity_of(title) is None
