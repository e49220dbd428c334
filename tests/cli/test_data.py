"""Import, export, backup and restore. Nothing is fetched."""

import csv
import json
import zipfile

import openpyxl
import pytest

from tests.support import eventually
from tests.support.scripted import WITHOUT_FETCHER, ScriptedFetcher, reading
from tests.support.server import pricewire_process

LAMP, OTHER = "https://a.example/lamp", "https://b.example/p/7"
SHEET = f"""My watch list
Name;Link;Target price;Tags;Own SKU
Lamp;{LAMP}?utm_source=mail;12,50 €;home, light;L-1

Lamp;{OTHER};;;L-1
Broken;lamp;;;
"""


@pytest.fixture
def sheet(tmp_path):
    (tmp_path / "list.csv").write_text(SHEET, "cp1252")
    return tmp_path / "list.csv"


async def test_good_rows_go_in_without_a_server_and_twice_changes_nothing(cli, sheet, home, each_database):
    dry = await cli("import", sheet, "--dry-run", fails=True, **each_database)
    assert ("line 6" in dry.err, "12.50" in dry.out, home.exists()) == (True, True, False)
    assert (await cli("export", "--json", **each_database)).items == []

    runs = []
    for _ in range(2):
        (report,) = (await cli("import", sheet, "--json", fails=True, **each_database)).items
        runs.append((report, (await cli("export", "--json", **each_database)).items))
    assert [(report["new"], report["alerts"], len(report["problems"])) for report, _ in runs] == [(2, 1, 1), (0, 0, 1)]
    assert runs[0][1] == runs[1][1]
    assert [(offer["url"], offer["tags"], offer["tracked"]) for offer in runs[0][1]] == [
        (LAMP, ["home", "light"], True),
        (OTHER, [], True),
    ]


async def test_a_long_import_warns_once_of_a_pace_that_cannot_meet_it(cli, tmp_path):
    (tmp_path / "list.csv").write_text("url\n" + "".join(f"{LAMP}-{number}\n" for number in range(1500)))
    (report,) = (await cli("import", tmp_path / "list.csv", "--json", shop_delay=60)).items
    assert (report["new"], ["a.example" in warning for warning in report["notes"]]) == (1500, [True])


async def test_importing_an_export_gives_an_own_price_no_currency(cli, tmp_path):
    (tmp_path / "offers.csv").write_text(f"url,own_price,own_currency,price,currency\n{LAMP},10.00,,12.00,EUR\n")
    await cli("import", tmp_path / "offers.csv")
    (offer,) = (await cli("export", "--json")).items
    assert (offer["own_price"], offer["own_currency"]) == ("10.00", None)


async def test_an_import_is_checked_joined_alerted_and_exported(cli, sheet, pricewire, tmp_path):
    async with pricewire(roles=WITHOUT_FETCHER) as api:
        await cli("import", sheet, fails=True)
        sheet.write_text(SHEET.replace("12,50", "11,50").replace("Broken;lamp;;;", ""), "utf-16")
        await cli("import", sheet)
        assert [alert["below"] for alert in (await api.get("/v1/alerts"))["alerts"]] == ["11.50"]
        fetcher = ScriptedFetcher(api)
        for _ in range(2):
            lease = await fetcher.take_one()
            await fetcher.answer(lease, reading("10.00" if lease.url == LAMP else "14.00", title="=1+1"))
        await fetcher.settled()
        assert len((await api.get("/v1/notifications", after=0, wait=60))["notifications"]) == 1

        async def matrix():
            rows = list(csv.DictReader((await cli("export", "--what", "matrix")).out.splitlines()))
            return len(rows) == 1 and rows[0]

        row = await eventually(matrix)
        assert (row["a.example"], row["b.example"], row["own_sku"]) == ("10.00", "14.00", "L-1")
        assert "'=1+1" in (await cli("export")).out
        assert len((await cli("export", "--what", "history", "--since", "1h", "--json")).items) == 2
        assert (await cli("export", "--since", "2999-01-01", "--json")).items == []
        await cli("export", tmp_path / "offers.xlsx")
        cells = [cell for row in openpyxl.load_workbook(tmp_path / "offers.xlsx").active for cell in row]
        assert [cell.data_type for cell in cells if cell.value == "=1+1"] == ["s", "s"]
        (again,) = (await cli("import", tmp_path / "offers.xlsx", "--json")).items
        assert (again["new"], again["known"], again["alerts"]) == (0, 2, 0)


async def test_a_changedetection_backup_brings_its_history_which_can_be_pruned(cli, tmp_path):
    watch = {"url": LAMP, "title": "Lamp", "paused": True, "processor": "restock_diff", "notification_urls": ["no://x"]}
    folder = "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed"
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as backup:
        backup.writestr(f"{folder}/watch.json", json.dumps(watch))
        backup.writestr(f"{folder}/history.txt", "1700000000,a.txt\n1700090000,b.txt\n")
        backup.writestr(f"{folder}/a.txt", "In Stock: True - Price: 12.99")
        backup.writestr(f"{folder}/b.txt", "In Stock: False - Price: 11.99")
    for new_points in (2, 0):
        (report,) = (await cli("import", tmp_path / "backup.zip", "--json", fails=True)).items
        assert (report["history_points"], "notification URL 1" in report["problems"][0]["cause"]) == (new_points, True)
    assert (await cli("export", "--json")).items[0]["paused"]
    assert "HISTORY_RETENTION_DAYS" in (await cli("prune", fails=True)).err
    assert (await cli("prune", "--json", history_retention_days=30)).items == [{"points": 1}]
    (point,) = (await cli("export", "--what", "history", "--json")).items
    assert (point["price"], point["availability"]) == ("11.99", "out_of_stock")


async def test_a_backup_made_while_running_restores_when_stopped(cli, scripted, tmp_path, each_database):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, reading("10"))
        await cli("backup", tmp_path / "backup", **each_database)
        await fetcher.check(LAMP, reading("11"))
    await cli("restore", tmp_path / "backup", "--yes", **each_database)
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, reading("12"))
        assert [point["price"] for point in await api.history(LAMP)] == ["10", "12"]


async def test_a_running_server_reopens_on_a_backup_and_a_bad_one_changes_nothing(cli, home, tmp_path, sheet):
    async with pricewire_process(home) as api:
        await api.call("PATCH", "/v1/offers", [{"url": LAMP, "paused": True}])
        await cli("backup", tmp_path / "backup")
        await api.call("PATCH", "/v1/offers", [{"url": OTHER, "paused": True}])
        (tmp_path / "half").write_bytes((tmp_path / "backup").read_bytes()[:50_000])
        for bad in (sheet, tmp_path / "half"):
            assert "not a whole backup" in (await cli("restore", bad, "--yes", fails=True)).err
        assert (await api.get("/v1/status"))["offers"] == 2
        await cli("restore", tmp_path / "backup", "--yes")
        assert (await api.get("/v1/status"))["offers"] == 1
    await cli("restore", home / "pricewire.db.before-restore", "--yes")
    assert len((await cli("export", "--json")).items) == 2
