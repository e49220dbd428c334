import pytest

from pricewire.runtime.terminal import terminal_safe


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[31mred\x1b[0m \x9b2J", "red "),
        ("a\x1b]0;title\x07b\x1b]8;;http://a.test\x1b\\c", "abc"),
        ("a\x1b]never ended", "anever ended"),
        ("one\r\ntwo\tthree\x08\x00", "one two three"),
        ("9\u202e91\u202c\u2066\ud800", "991"),
        ("Größe\xa0日本 👩\u200d🔧 می\u200cشود", "Größe\xa0日本 👩\u200d🔧 می\u200cشود"),
    ],
    ids=ascii,
)
def test_only_text_is_left(text, shown):
    assert terminal_safe(text) == shown
