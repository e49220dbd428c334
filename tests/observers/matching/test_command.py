import json

import pytest
import typer
from typer.testing import CliRunner

from pricewire.cli.match import match

SAME = '{"left": {"title": "Café Crème 1 kg", "price": 9.5}, "right": {"title": "cafe creme 1000g", "price": "9,99 €"}}'
APART = '{"left": {"title": "Phone 128GB", "brand": null}, "right": {"title": "Phone 256GB", "price": "on request"}}'


@pytest.fixture
def run(tmp_path):
    app = typer.Typer()
    app.command()(match)

    def run(text, *flags, encoding="utf-8"):
        path = tmp_path / "pairs.jsonl"
        if text is not None:
            path.write_bytes(text.encode(encoding))
        return CliRunner().invoke(app, [str(path), *flags], catch_exceptions=False, env={"COLUMNS": "120"})

    return run


def answers(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_line_of_json_for_each_pair(run, encoding):
    result = run(f"{SAME}\r\n\r\n{APART}\r\n", "--json", encoding=encoding)
    assert result.exit_code == 0
    assert answers(result) == [
        {"same": True, "score": 0.99, "certain": True, "reason": "same title"},
        {"same": False, "score": 0, "certain": False, "reason": "different capacity"},
    ]


@pytest.mark.parametrize("gtin", ["36000291452", "36000291452.0"])
def test_a_gtin_may_be_a_number(run, gtin):
    result = run(f'{{"left": {{"gtin": {gtin}}}, "right": {{"gtin": "036000291452", "price": NaN}}}}', "--json")
    assert answers(result)[0]["reason"] == "same GTIN"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"left": ', "not JSON"),
        ("[]", "expected an object"),
        ('{"left": {}}', '"right" is missing'),
        ('{"left": "Kettle", "right": {}}', '"left" must be an object'),
        ('{"left": {}, "right": {"title": ["Kettle"]}}', '"right.title" must be text'),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_line_is_named_and_keeps_its_place(run, line, cause):
    result = run(f"{SAME}\n{line}\n{SAME}\n", "--json")
    assert result.exit_code == 1
    assert f"line 2: {cause}" in result.stderr
    assert [(answer["same"], "error" in answer) for answer in answers(result)] == [
        (True, False),
        (False, True),
        (True, False),
    ]


def test_a_missing_file(run):
    result = run(None)
    assert result.exit_code == 1
    assert "no such file" in result.stderr


def test_the_table_shows_titles_as_text(run):
    result = run(json.dumps({"left": {"title": "[red]Mug\x1b[2J 1 l"}, "right": {"title": "Mug 2 l"}}))
    assert "[red]Mug" in result.stdout
    assert "different volume" in result.stdout
    assert "\x1b" not in result.stdout
