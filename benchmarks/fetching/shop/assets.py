"""The script bundle, style sheet and images that a browser loads beside a page."""

import random
import struct
import zlib

SIGNING_SECRET = "c41d7e09b2"

_PLAIN_REQUEST = "const ask = id => fetch(`/api/products/${id}/offer`, {headers: {Accept: 'application/json'}});"
_SIGNED_REQUEST = """
const sign = text => [...text].reduce((hash, c) => Math.imul(hash ^ c.charCodeAt(0), 16777619) >>> 0, 2166136261);
const ask = id => {
  const nonce = crypto.getRandomValues(new Uint32Array(3)).join('');
  const signature = sign(`${id}:${nonce}:SECRET`);
  return fetch(`/api/products/${id}/offer?nonce=${nonce}&sig=${signature}`, {headers: {Accept: 'application/json'}});
};""".replace("SECRET", SIGNING_SECRET)
_SHOW_OFFER = """
const box = document.querySelector('.buy-box');
if (box.dataset.pending) ask(box.dataset.productId).then(reply => reply.json()).then(({product: {offer}}) => {
  const dollars = cents => '$' + (cents / 100).toFixed(2);
  const was = offer.listPrice > offer.price ? `<s class="price-was">Was ${dollars(offer.listPrice)}</s>` : '';
  const available = offer.availability === 'IN_STOCK';
  box.querySelector('.price-block').innerHTML = `<span class="price-now">${dollars(offer.price)}</span> ${was}`;
  box.querySelector('.stock').textContent = available ? 'In stock' : 'Out of stock';
  box.querySelector('.add-to-cart').disabled = !available;
});"""

_STYLES = """
body{margin:0;font:15px/1.5 sans-serif;color:#222}main,footer{max-width:1200px;margin:auto}h1{font-size:28px}
.menu,.columns{display:flex;gap:18px;list-style:none}.submenu{display:none}.menu>li:hover .submenu{display:block}
.product{display:grid;grid-template-columns:1fr 1fr;gap:32px}.price-now{font-size:30px;font-weight:700}
.price-was{color:#777}.cards{display:grid;grid-template-columns:repeat(4,1fr);gap:16px;list-style:none}
"""


def signature(number: int, nonce: str) -> int:
    """FNV-1a, as the signed shop's script works it out."""
    digest = 2166136261
    for byte in f"{number}:{nonce}:{SIGNING_SECRET}".encode():
        digest = (digest ^ byte) * 16777619 & 0xFFFFFFFF
    return digest


def bundle(*, signed: bool) -> bytes:
    """About 200 KB. As in a real bundle, every module is registered and few are run."""
    modules = ",".join(
        f"function(e){{const t={{id:{index},name:'widget-{index}',items:[]}};"
        f"for(let n=0;n<{index % 17 + 3};n++)t.items.push({{key:t.name+':'+n,rank:(n*{index + 7})%13}});"
        "t.items.sort((a,b)=>a.rank-b.rank);e[t.name]=t;return t}"
        for index in range(1100)
    )
    boot = f"const widgets={{}};[{modules}].forEach((module,index)=>index%10||module(widgets));"
    return f"(()=>{{{boot}\n{_SIGNED_REQUEST if signed else _PLAIN_REQUEST}{_SHOW_OFFER}}})();".encode()


def style_sheet() -> bytes:
    utilities = (f".u-{index}{{margin:{index % 24}px;color:#{index * 4099:06x}}}" for index in range(900))
    return (_STYLES + "".join(utilities)).encode()


def image(side: int = 240) -> bytes:
    """A PNG of about 25 KB."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    grain = random.Random(0)
    rows = b"".join(b"\0" + bytes(grain.choices(range(180, 220, 5), k=side)) for _ in range(side))
    header = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
