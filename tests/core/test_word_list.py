import pytest

from pricewire.core.textfile import BadFile
from pricewire.core.word_list import WordList, read_words


@pytest.mark.parametrize(
    ("word", "text", "found"),
    [
        ("sex", "Essex, sextant", False),
        ("casino", "ＣＡＳＩＮＯ!", True),
        ("casino", "ca\u00adsi\u200bno", True),
        ("free spins", "Free\n\u00a0 Spins", True),
        ("straße", "STRASSE", True),
        ("café", "cafe\u0301", True),
        ("içki", "İÇKİ", True),
        ("gambl*", "Gambling", True),
        ("gambl*", "ungambled", False),
        ("казино", "Онлайн-КАЗИНО", True),
        ("кот", "котёл", False),
        ("कम", "कमी", False),
        ("赌博", "网上赌博平台", True),
        ("カジノ", "オンラインｶｼﾞﾉで", True),
        ("vpn", "免费VPN下载", True),
        ("도박", "도박은", True),
        ("พนัน", "เว็บพนันออนไลน์", True),
        ("قمار", "قِمَار", True),
        ("c++", "c++17", True),
        ("*", "anything", False),
    ],
)
def test_matching(word, text, found):
    assert WordList([word]).find(text) == [word] * found


def test_overlapping_words_are_all_found_once():
    assert WordList(["poker", "poker chips", "chip", "chip*"]).find("poker chips, poker") == [
        "poker",
        "chip*",
        "poker chips",
    ]


def test_a_word_file(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text(
        '# blocked\ncasino;;\npoker, "buy now, pay later"\nwin 1,000\n赌博、カジノ\ncasino', encoding="utf-16"
    )
    assert read_words(path) == ["casino", "poker", "buy now, pay later", "win 1,000", "赌博", "カジノ"]
    path.write_text("# nothing\n")
    with pytest.raises(BadFile, match="no words"):
        read_words(path)
