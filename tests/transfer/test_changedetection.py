import json
import zipfile

import brotli

from pricewire.transfer.watchlist import read_watch_list

KETTLE = {"url": "https://shop.test/kettle", "processor": "restock_diff"}


def read(tmp_path, members):
    with zipfile.ZipFile(tmp_path / "backup.zip", "w", zipfile.ZIP_DEFLATED) as backup:
        for name, content in members.items():
            backup.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
    return read_watch_list(tmp_path / "backup.zip")


def test_a_watch_with_its_settings_and_history(tmp_path):
    watch = KETTLE | {
        "title": "Kettle",
        "tags": ["t1"],
        "paused": True,
        "notification_urls": [],
        "time_between_check": {"weeks": None, "hours": 2, "minutes": 30},
        "time_between_check_use_default": False,
        "restock": {"currency": "EUR"},
    }
    found = read(
        tmp_path,
        {
            "changedetection.json": {"settings": {"application": {"notification_urls": ["json://all.test"]}}},
            "url-watches.json": {"watching": {"deleted": {"url": "https://shop.test/deleted"}}},
            "t1/tag.json": {"title": "Kitchen", "notification_urls": ["json://kitchen.test"]},
            "w1/watch.json": watch,
            "w1/restock_diff.json": {"restock_diff": {"price_change_min": 10.1, "price_change_max": None}},
            "w1/history-restock_diff.txt": "1700000060,b.txt.br\n1700000000,a.txt\n",
            "w1/a.txt": "In Stock: True - Price: 12.99",
            "w1/b.txt.br": brotli.compress(b"In Stock: False - Price:"),
        },
    )
    assert found.problems == []
    assert [row.model_dump(mode="json", exclude_defaults=True) for row in found.rows] == [
        {
            "line": 1,
            "part": "w1",
            "url": KETTLE["url"],
            "name": "Kettle",
            "tags": ["Kitchen"],
            "paused": True,
            "target_price": "10.1",
            "currency": "EUR",
            "thresholds": {},
            "interval": "PT2H30M",
            "notification_urls": ["json://kitchen.test"],
            "history": [
                {"at": "2023-11-14T22:13:20Z", "price": "12.99", "currency": "EUR", "availability": "in_stock"},
                {"at": "2023-11-14T22:14:20Z", "availability": "out_of_stock"},
            ],
        }
    ]


def test_an_older_backup_whose_tag_overrides_the_thresholds(tmp_path):
    tag = {
        "title": "Sale",
        "overrides_watch": True,
        "restock_settings": {"price_change_min": 8, "price_change_max": 20},
    }
    watching = {
        "w1": KETTLE | {"tags": ["t1"], "restock_settings": {"price_change_min": 5}},
        "w2": {"url": "source:https://shop.test/news", "tag": "a, b"},
    }
    kettle, news = read(
        tmp_path,
        {
            "copy/url-watches.json": {"watching": watching, "settings": {"application": {"tags": {"t1": tag}}}},
            "copy/w1/history.txt": "1700000000,/datastore/w1/a.txt\r\n",
            "copy/w1/a.txt.br": brotli.compress(b"In Stock: None - Price: 1.234"),
        },
    ).rows
    assert (kettle.target_price, kettle.thresholds.above, str(kettle.history[0].price)) == (8, 20, "1.234")
    assert (news.url, news.tags) == ("https://shop.test/news", ["a", "b"])


def test_damage_costs_only_what_it_touches(tmp_path):
    found = read(
        tmp_path,
        {
            "w1/watch.json": KETTLE,
            "w1/history.txt": "1,huge.txt.br\n2,lost.txt\nnonsense\n4,good.txt\n",
            "w1/huge.txt.br": brotli.compress(b"In Stock: True - Price: 1" + b" " * 5_000_000, quality=2),
            "w1/good.txt": "In Stock: True - Price: 3",
            "w2/watch.json": "{",
            "w3/watch.json": KETTLE | {"notification_urls": "json://user:secret@hook.test"},
        },
    )
    assert [[point.price for point in row.history] for row in found.rows] == [[3]]
    assert list(map(str, found.problems)) == [
        'w1/history.txt, line 1: the snapshot "huge.txt" is damaged or too large',
        'w1/history.txt, line 2: the snapshot "lost.txt" is missing',
        'w1/history.txt, line 3: "nonsense" is not a time and a file name',
        "w2, line 1: watch.json is not a JSON object",
        "w3, line 1: notification_urls: Input should be a valid list",
    ]
