import zipfile
from datetime import date
from decimal import Decimal

import pytest

from pricewire.core.textfile import BadFile
from pricewire.observers.comparison.rate_files import read_rates

ECB_XML = """<?xml version="1.0" encoding="UTF-8"?>
<gesmes:Envelope xmlns:gesmes="http://www.gesmes.org/xml/2002-08-01"
                 xmlns="http://www.ecb.int/vocabulary/2002-08-01/eurofxref">
  <gesmes:subject>Reference rates</gesmes:subject>
  <Cube>
    <Cube time='2025-01-30'><Cube currency='USD' rate='9'/></Cube>
    <Cube time='2025-01-31'><Cube currency='USD' rate='1.25'/><Cube currency='JPY' rate='160.125'/></Cube>
  </Cube>
</gesmes:Envelope>"""
ECB_DAY = "Date, USD, JPY, \n31 January 2025, 1.25, 160.125, \n"
ECB_HISTORY = "Date,USD,CYP,JPY,\n2025-01-31,1.25,N/A,160.125,\n2025-01-30,9,N/A,9,\n"
EXPECTED = {"USD": Decimal("1.25"), "JPY": Decimal("160.125")}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "rates").write_bytes(text.encode(encoding))
        return read_rates(tmp_path / "rates", **options)

    return read


@pytest.mark.parametrize("text", [ECB_XML, ECB_DAY, ECB_HISTORY])
def test_the_ecbs_files_give_their_latest_day(read, text):
    table = read(text)
    assert (table.base, table.date, table.rates) == ("EUR", date(2025, 1, 31), EXPECTED)


def test_the_ecbs_zip_needs_no_unpacking(tmp_path):
    with zipfile.ZipFile(tmp_path / "eurofxref.zip", "w") as archive:
        archive.writestr("eurofxref.csv", ECB_DAY)
    assert read_rates(tmp_path / "eurofxref.zip").rates == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "USD,1.25\nJPY,160.125",
        "sep=;\r\nOur rates\r\n\r\nCurrency;Rate\r\nusd;1,25\r\n;\r\njpy;160,125\r\n",
        '# by hand\n"USD","1,25"\n"JPY","160,125"\n',
        "1.25\tUSD\n160.125\tJPY\n",
        ",Rate,Note,Currency\n,1.25,,USD\n,160.125,from the bank,JPY\n",
        "USD 1.25\nJPY  160.125\n",
    ],
)
def test_an_operators_table_as_people_save_it(read, text, encoding):
    table = read(text, encoding, base="gbp")
    assert (table.base, table.date, table.rates) == ("GBP", None, EXPECTED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rates found"),
        ("USD,1.25\nXYZ,2", "line 2: 'XYZ' is not an ISO 4217"),
        ("USD,1,25", "line 1: expected a currency and its rate"),
        ("currency,rate\nUSD,1,25", "line 2: it has more cells than the header"),
        ("USD;1.25\nKRW;1,450", "line 2: is 1,450 in thousands"),
        ("USD;1,25\nKRW;1.450", "line 2: is 1.450 in thousands"),
        ("USD,-1", "line 1: '-1' is not a rate"),
        ("USD,0", "USD: Input should be greater"),
        ("USD,1\nUSD,2", "line 2: USD already has another rate"),
        ("EUR,2", "base currency, EUR, must be 1"),
        ("Date,USD\n01/02/2025,1.25", "line 2: '01/02/2025' is not a date"),
        ("<html><p>Not found</html>", "not the ECB's XML"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(BadFile, match=cause):
        read(text)
