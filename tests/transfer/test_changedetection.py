import json
import zipfile
from pathlib import Path

import brotli
import pytest

from pricewire.observers.alerts.delivery.targets import check_targets
from pricewire.transfer.watchlist import read_watch_list

KETTLE = {"url": "https://shop.test/kettle", "processor": "restock_diff"}


def read(tmp_path, members):
    with zipfile.ZipFile(tmp_path / "backup.zip", "w", zipfile.ZIP_DEFLATED) as backup:
        for name, content in members.items():
            backup.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
    return read_watch_list(tmp_path / "backup.zip")


def test_a_backup_that_changedetection_itself_wrote():
    """Its store was given two watches and two tags, and its `create_backup` wrote the file."""
    found = read_watch_list(Path(__file__).with_name("changedetection-0.60.10.zip"))
    kettle, lamp = found.rows
    assert found.problems == []
    assert (kettle.name, kettle.tags, kettle.target_price, kettle.muted) == ("Kettle", ["Muted"], 35, False)
    assert (kettle.rule.headers, kettle.notification_urls) == ({"X-Market": "de"}, ["http://hooks.example/kettle"])
    assert [str(point.price) for point in kettle.history] == ["49.9", "44.9", "39.9"]
    assert (lamp.tags, lamp.paused, lamp.target_price) == (["Lamps"], True, None)
    assert lamp.notification_urls == ["https://hooks.example/global"]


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


def one(tmp_path, watch=(), tag=(), application=(), limits=()):
    members = {
        "changedetection.json": {"settings": {"application": dict(application)}},
        "t1/tag.json": {"title": "Kitchen", **dict(tag)},
        "w1/watch.json": KETTLE | dict(watch),
        "w1/restock_diff.json": {"restock_diff": dict(limits)},
        "w1/history.txt": "1700000000,a.txt\n",
        "w1/a.txt": "In Stock: True - Price: 8",
    }
    found = read(tmp_path, members)
    assert found.problems == []
    return found.rows[0], " ".join(found.notes)


OWN, TAGS, ALL = ({"notification_urls": [f"json://{name}.test"]} for name in ("own", "tag", "all"))
MUTED = {"notification_muted": True}


@pytest.mark.parametrize(
    ("watch", "tag", "application", "targets"),
    [
        (OWN | {"tags": ["t1"]}, TAGS | MUTED, ALL, OWN),
        ({"tags": ["t1"]}, TAGS | MUTED, ALL, ALL),
        ({}, TAGS | {"url_match_pattern": "*SHOP.test/k*"}, ALL, TAGS),
        ({}, TAGS | {"url_match_pattern": "other.test"}, ALL, ALL),
        (OWN | MUTED, {}, ALL, {"notification_urls": []}),
        (OWN, {}, {"all_muted": True}, {"notification_urls": []}),
    ],
)
def test_the_same_targets_are_told_as_before(tmp_path, watch, tag, application, targets):
    assert one(tmp_path, watch, tag, application)[0].notification_urls == targets["notification_urls"]


@pytest.mark.parametrize(
    ("given", "ours"),
    [
        ("posts://hook.test/in?key=1", ["https://hook.test/in?key=1"]),
        ("post://hook.test/in?+X-Key=a b&k=1", ["json://hook.test/in?+X-Key=a%20b&-k=1&method=POST"]),
        ("put://hook.test/in", ["json://hook.test/in?method=PUT"]),
        ("gets://hook.test/in", ["forms://hook.test/in?method=GET"]),
        ("# json://old.test", []),
        ("ntfy://deals?click={{ watch_url }}", ["ntfy://deals?click=https%3A%2F%2Fshop.test%2Fkettle"]),
        ("ntfy://deals?title={{diff}}", []),
    ],
)
def test_notification_urls_get_their_counterparts(tmp_path, given, ours):
    row, _ = one(tmp_path, {"notification_urls": [given]})
    assert row.notification_urls == ours
    check_targets(ours, admin=True)


def test_headers_and_steps_become_a_rule_and_the_rest_is_named(tmp_path):
    steps = [{"operation": "Goto site"}, {"operation": "Click element", "selector": "#xl"}, {"operation": "Execute JS"}]
    watch = {"headers": {"Cookie": "eur=1", "User-Agent": "x"}, "browser_steps": steps, "proxy": "ui-0"}
    row, notes = one(tmp_path, watch, application={"all_paused": True}, limits={"price_change_max": 20})
    assert (row.paused, row.rule.headers, [step.css for step in row.rule.steps]) == (True, {"Cookie": "eur=1"}, ["#xl"])
    assert all(name in notes for name in ("User-Agent", "Execute JS", "proxy", "price_change_max", "all_paused"))


def test_history_ends_with_the_current_price_and_unfollowed_prices_make_no_alert(tmp_path):
    watch = {"restock": {"price": 12.5, "in_stock": True}, "last_checked": 1700009999}
    row, _ = one(tmp_path, watch, limits={"price_change_min": 10, "follow_price_changes": False})
    assert (row.target_price, [point.price for point in row.history]) == (None, [8, 12.5])
