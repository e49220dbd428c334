import pytest

from pricewire.extract import explain_page, read_page
from tests.extract.cases import trap_cases, written_cases

CASES = [*trap_cases(), *written_cases()]


@pytest.mark.parametrize("case", CASES, ids=[case.name for case in CASES])
def test_reads_the_page(case):
    reading = read_page(case.html, case.url)
    assert {field: getattr(reading, field) for field in case.expected} == case.expected
    assert (reading.detail if reading.price is None else reading.evidence) is not None

    explanation = explain_page(case.html, case.url)
    assert explanation.reading == reading
    chosen = [(c.amount, c.id) for c in explanation.candidates if c.chosen]
    assert chosen == ([] if reading.price is None else [(reading.price, reading.evidence)])
    assert len({c.id for c in explanation.candidates}) == len(explanation.candidates)
