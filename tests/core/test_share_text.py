import pytest

from pricewire.core.errors import BadInput
from pricewire.core.share_text import shared_url

URL = "https://shop.example/p/kettle"


@pytest.mark.parametrize(
    "text",
    [
        f"Look at this! {URL} via the app",
        f"Steel kettle\n{URL}?utm_source=ios\nSent from my phone",
        f"{URL} via @shop",
        f"{URL}\nSteel kettle, 1/2 price",
        f"{URL} I want this!",
        f"Have you seen {URL}?",
        f"This one ({URL}).",
        f"[Kettle]({URL})",
        f"Schau mal: „{URL}“ <{URL}>",
        f"【水壶】{URL}，复制打开",
        f"Wow😍{URL}😍",
        f"Link:{URL}",
    ],
)
def test_share_text_gives_its_url(text):
    assert shared_url(text) == URL


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (f"{URL} blue", f"{URL}%20blue"),
        (f"{URL} (Blue)", f"{URL}%20(Blue)"),
        (f"{URL} from steel/7.html", f"{URL}%20from%20steel/7.html"),
        (f"See {URL}_(blue), soon", f"{URL}_(blue)"),
        (f"{URL}?next={URL}.", f"{URL}?next={URL}."),
    ],
)
def test_what_belongs_to_a_url_stays(text, url):
    assert shared_url(text) == url


@pytest.mark.parametrize(
    ("text", "cause"),
    [(f"{URL} or {URL}-2", "several URLs"), ("Look at this!", "not a URL"), (f"ftp://a/?to={URL}", "not an http")],
)
def test_a_text_without_exactly_one_url_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        shared_url(text)
