import os
import subprocess
import sys

import pytest
from sqlalchemy import make_url

from pricewire.core.errors import SettingsError
from pricewire.core.settings import load_settings
from tests.support.server import free_port


@pytest.fixture
def settings_file(home, monkeypatch):
    home.mkdir()
    monkeypatch.setenv("PRICEWIRE_HOME", str(home))
    return home / "pricewire.toml"


def test_variables_outrank_the_file(settings_file, monkeypatch):
    settings_file.write_text('shop_delay = 2\r\nshop_concurrency = 5\r\nallow_networks = ["127.0.0.0/8"]', "utf-8-sig")
    monkeypatch.setenv("PRICEWIRE_SHOP_DELAY", "3")
    monkeypatch.setenv("PRICEWIRE_SERVICE_HOST", "set by a platform")
    settings = load_settings()
    assert (settings.shop_delay, settings.shop_concurrency, str(*settings.allow_networks)) == (3, 5, "127.0.0.0/8")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shop_dely = 2", "shop_dely is not a setting; did you mean shop_delay"),
        ("shop_delay = -2", "shop_delay in .*pricewire.toml: Input should be greater"),
        ("[scheduler]\nshop_delay = 2", r"in no \[table\]"),
        ("shop_delay = ", "not valid TOML"),
    ],
)
def test_a_fault_in_the_file_is_named(settings_file, text, cause):
    settings_file.write_text(text)
    with pytest.raises(SettingsError, match=cause):
        load_settings()


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        ("SHOP_DELY", "did you mean PRICEWIRE_SHOP_DELAY"),
        ("CONFIG", "PRICEWIRE_CONFIG"),
        ("ALLOW_NETWORKS", "NETWORKS"),
    ],
)
def test_a_fault_in_a_variable_is_named(settings_file, monkeypatch, variable, cause):
    monkeypatch.setenv(f"PRICEWIRE_{variable}", "nonsense")
    with pytest.raises(SettingsError, match=cause):
        load_settings()


async def test_doctor_passes_a_sound_machine_and_says_how_to_mend_each_fault(cli, tmp_path):
    assert [finding["ok"] for finding in (await cli("doctor", "--json")).items] == [True] * 6
    closed = f"127.0.0.1:{free_port()}"
    faults = {
        "browser": tmp_path / "none",
        "database_url": f"postgresql://me:secret@{closed}/db",
        "server": f"http://{closed}",
    }
    ran = await cli("doctor", "--json", fails=True, **faults)
    assert [finding["part"] for finding in ran.items if finding["mend"]] == ["database", "browser", "server"]
    assert "secret" not in ran.out


@pytest.mark.cluster
async def test_doctor_reaches_the_cluster(cli, postgres_url):
    password = make_url(postgres_url).password
    url = f"{postgres_url}?password={password}"
    ran = await cli("doctor", database_url=url, kafka_bootstrap=os.environ["TEST_KAFKA_BOOTSTRAP"])
    assert ("brokers: 1" in ran.out, password in ran.out) == (True, False)


def test_help_loads_nothing_heavy():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pricewire", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"pydantic", "sqlalchemy", "aiohttp", "numpy", "rich", "playwright", "fastapi"}
