import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pricewire.core.errors import BadInput
from pricewire.core.urls import canonical_url, shop_name, shop_of


@pytest.mark.parametrize(
    ("spelling", "canonical"),
    [
        ("HTTPS://Shop.Example:443/Lamp", "https://shop.example/Lamp"),
        ("http://shop.example.:80", "http://shop.example/"),
        ("  https://shop.example/a/../b\n", "https://shop.example/b"),
        ("https://me:secret@shop.example/p", "https://shop.example/p"),
        ("https://shop.example/p?utm_source=x&UTM_Medium=y&gclid=1&fbclid=2", "https://shop.example/p"),
        ("https://shop.example/p?variant=8&utm_source=x&colour=red", "https://shop.example/p?colour=red&variant=8"),
        ("https://shop.example/p?pk_id=2&pk_campaign=x&mc_size=m&mc_cid=1", "https://shop.example/p?mc_size=m&pk_id=2"),
        ("https://shop.example/p?size=m&size=l", "https://shop.example/p?size=m&size=l"),
        ("https://shop.example/p?ref=A100", "https://shop.example/p?ref=A100"),
        ("https://shop.example/p;jsessionid=AB12?id=1", "https://shop.example/p?id=1"),
        ("https://shop.example/p#reviews", "https://shop.example/p"),
        ("https://shop.example/p#:~:text=a=b", "https://shop.example/p"),
        ("https://shop.example/p#utm_source=x", "https://shop.example/p"),
        ("https://shop.example/p#variationId=8", "https://shop.example/p#variationId=8"),
        ("https://shop.example/#/item/7?utm_source=x&size=m", "https://shop.example/#/item/7?size=m"),
        ("https://shop.example/#!item7", "https://shop.example/#!item7"),
        ("https://shop.example/#/", "https://shop.example/"),
        ("https://bücher.example/ä?q=%c3%a4%7e", "https://xn--bcher-kva.example/%C3%A4?q=%C3%A4~"),
        ("https://shop.example/a%2Fb", "https://shop.example/a%2Fb"),
        ("http://[::1]:8080/p", "http://[::1]:8080/p"),
        ("http://0x7f.1/p", "http://127.0.0.1/p"),
        ("https://www.amazon.de/Lampe/dp/B07FW264WL/ref=sr_1?tag=x&th=1", "https://www.amazon.de/dp/B07FW264WL"),
    ],
)
def test_each_page_has_one_spelling(spelling, canonical):
    assert canonical_url(spelling) == canonical


@pytest.mark.parametrize(
    "text", ["", "shop.example/p", "ftp://shop.example/", "file:///p", "javascript:1", "http://", "http://a/\ud800"]
)
def test_what_is_no_web_address_is_refused(text):
    with pytest.raises(BadInput, match="URL"):
        canonical_url(text)


def test_the_length_limit_leaves_tracking_out_of_account():
    assert canonical_url("https://shop.example/p?gclid=" + "x" * 5000) == "https://shop.example/p"
    with pytest.raises(BadInput, match="longer than 2600"):
        canonical_url("https://shop.example/" + "x" * 5000)


def test_a_shop_is_a_host_and_port():
    assert shop_of("https://shop.example:8443/p?next=/a") == "shop.example:8443"
    assert shop_name("Shop.Example") == shop_name("https://shop.example/p") == "shop.example"


PIECES = st.sampled_from([*"aZ09-._~/?#&=%;:! é", "%2e", "%41", "%2F", "..", "utm_id=", ":80", ";jsessionid=", ":~:"])
URLS = st.builds(
    "{}://{}/{}".format,
    st.sampled_from(["http", "https"]),
    st.sampled_from(["shop.example", "shop.example:80", "shop.example:443", "127.0.0.1:8080", "a.b.c"]),
    st.lists(PIECES, max_size=12).map("".join),
)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(URLS)
def test_a_canonical_url_stays_as_it_is(url):
    assert canonical_url(canonical_url(url)) == canonical_url(url)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(URLS)
def test_the_shortcut_for_plain_urls_agrees_with_the_parser(url):
    assert canonical_url(url) == canonical_url(f" {url}")
