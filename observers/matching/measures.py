"""Find the numbers with a unit in a title: weights, volumes, lengths, capacities, counts and sizes."""

import re
import unicodedata
from typing import NamedTuple

from pricewire.observers.matching.text import CJK, fold

# Dimension, then what one of the unit is in the dimension's base unit, then its spellings.
_UNIT_TABLE: dict[str, dict[float, str]] = {
    "weight": {
        1: "kg kgs kilo kilos kilogram kilograms kilogramm кг 千克 公斤 キロ",
        0.5: "斤",
        1e-3: "g gr gram grams gramm grammes gramos grammi г гр 克 グラム",
        1e-6: "mg мг 毫克",
        0.45359237: "lb lbs pound pounds",
        0.028349523125: "oz ounce ounces",
    },
    "volume": {
        1: "l lt ltr liter liters litre litres litro litros litri л 升 公升 リットル",
        0.01: "cl",
        1e-3: "ml milliliter millilitre мл 毫升",
        0.0295735295625: "floz",
        0.946352946: "qt quart quarts",
        3.785411784: "gal gallon gallons",
    },
    "length": {
        1: "m meter meters metre metres metro metros metri м 米 メートル",
        0.01: "cm см 厘米 センチ",
        1e-3: "mm мм 毫米",
        0.0254: "\" '' in inch inches zoll pouces pulgadas pollici 英寸 寸 吋 インチ 型 인치",
        0.3048: "ft foot feet",
        0.9144: "yd yard yards",
    },
    "capacity": {1e-3: "mb mo мб", 1: "gb go gig гб", 1e3: "tb тб"},
    "charge": {1: "mah 毫安", 1e3: "ah"},
    "power": {1: "w watt watts вт 瓦", 1e3: "kw"},
    "voltage": {1: "v volt volts"},
    "frequency": {1: "hz", 1e6: "mhz", 1e9: "ghz"},
    "resolution": {1: "mp megapixel megapixels"},
    "percentage": {1: "%"},
    # A pack may hold pieces, as in "3 packs of 80 wipes", so the two multiply.
    "pack": {
        1: "pack packs pk pck erpack erset pak packungen paquetes cans dosen bottles flaschen bouteilles botellas bars "
        "包 箱 盒 袋 提 瓶 罐 缶 パック 팩"
    },
    "piece": {
        1: "pcs piece pieces ct count stuck stk st stuks unidades uds unites pezzi pz szt шт rolls rollen pairs pair "
        "paar tablets tabletten tabs capsules kapseln capsulas softgels pods sheets wipes bags beutel sachets nappies "
        "diapers windeln 个 個 件 只 支 片 粒 卷 节 双 枚 本 錠 ロール 개",
        12: "dozen",
    },
}
_UNITS = {
    fold(spelling): (dimension, factor)
    for dimension, units in _UNIT_TABLE.items()
    for factor, spellings in units.items()
    for spelling in spellings.split()
}
_CJK_UNITS = "|".join(sorted((unit for unit in _UNITS if re.match(f"[{CJK}]", unit)), key=len, reverse=True))
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:(?:,[0-9]{3}){1,3}|\.[0-9]{3}|\ 000)")
_NUMBER = rf"{_THOUSANDS.pattern}|(?:[0-9][ -])?[1-7]/[2348]|[0-9]{{0,6}}\.[0-9]{{1,4}}|[0-9]{{1,6}}(?:,[0-9]{{1,3}})?"
_MEASURE = re.compile(
    rf"""(?<![a-z0-9.])(?=[0-9.])
    (?:(?:(?P<outer>[0-9]{{1,3}}) \ ?[x*]\ ?)? (?P<before>[0-9]{{1,3}}) \ ?[x*]\ ?)?
    (?P<number>{_NUMBER}) \ ?-?\ ?
    (?P<unit>fl\.?\ ?oz|fluid\ ounces?|er[ -]?(?:pack|set)|[a-zа-я]+?|%|"|''|{_CJK_UNITS})
    (?:\ ?[x*]\ ?(?P<after>[0-9]{{1,3}})(?![0-9.,]|\ ?(?:[cm]?m|in|ft)\b)(?:{_CJK_UNITS})?
      |(?<![a-zа-я])|(?![a-zа-я0-9]))""",
    re.VERBOSE,
)
_PACK_OF = re.compile(
    r"\b(?:pack|set|box|case|lot|paquete|caja|confezione|pacco|packung|kit) (?:of|de|da|di|mit|van) ([1-9][0-9]{0,3})\b"
    r"(?: (?:pcs|pieces|cans|bottles|rolls|unidades|pezzi|stuck)\b)?"
)
_PAIR_PACK = re.compile(r"\b(?:twin|double|doppel|duo)[ -]?pack\b")
_SIZE = re.compile(
    r"(?:\b(?:size|sz|gr|grosse|groesse|taille|pointure|talla|taglia|tamanho|maat|rozmiar|размер)|尺码|サイズ)[.: ]*"
    r"(?:(?P<system>eu|us|uk)r? ?)?(?P<value>[0-9]{1,3}(?:[.,]5)?|[sml])(?![a-z0-9])"
    r"(?: (?P<late>eu|us|uk)\b(?! ?[0-9]))?"
    r"|\b(?P<bare>eu|us|uk)r? ?(?P<number>[0-9]{1,2}(?:[.,]5)?)(?![a-z0-9])"
    r"|(?<![a-z0-9.])(?P<first>[0-9]{2}(?:[.,]5)?|[sml]) ?(?:码|碼|サイズ|eu\b)"
)
_SIZE_HINT = re.compile(r"size|sz|gr[. o]|taille|pointure|talla|taglia|tamanho|maat|rozmiar|eu|u[sk] ?[0-9]|[^\0-~]")
_JEANS = re.compile(r"w(?<![a-z0-9]w)([2-5][0-9])[ /x-]*l([23][0-9])\b|\b([2-5][0-9])w[ /x-]*([23][0-9])l\b")
_CHINESE_COUNT = re.compile(
    "(?:[二三四五六七八九]?十[一二三四五六七八九]?|[一二两三四五六七八九])(?=[个個件只支瓶罐片卷双包盒袋][装裝入])"
)
_LETTER_SIZES = {"s": "small", "m": "medium", "l": "large"}
_CHINESE = re.compile("[\u4e00-\u9fff]")
_GIGABYTES = frozenset({8, 12, 16, 32, 64, 128, 256, 512})


class Measure(NamedTuple):
    dimension: str
    number: float
    """As written."""
    unit: float
    """One of the written unit, in the dimension's base unit."""

    @property
    def value(self) -> float:
        return self.number * self.unit

    @property
    def term(self) -> str:
        """One spelling for all units. Unlike a word, it has a space in it."""
        return f"{self.value:.4g} {'pack' if self.dimension == 'piece' else self.dimension}"

    def agrees_with(self, other: "Measure") -> bool:
        """Whether the two could describe one thing, allowing for the rounding of a conversion or of a screen size."""
        if self.dimension != other.dimension:
            return False
        if self.unit != other.unit:
            return abs(self.value - other.value) <= 0.025 * self.value
        low, high = sorted((self.number, other.number))
        if self.dimension in ("capacity", "resolution") or self.unit == _UNITS["inch"][1]:
            return low == high or (low >= 10 and high - low < 1 and (low.is_integer() or high.is_integer()))
        return low == high


def take_measures(folded: str) -> tuple[list[Measure], str]:
    """The measures in a title, and the title without them."""
    found: list[Measure] = []

    def take(match: re.Match[str]) -> str:
        measures = _read(match)
        found.extend(measures)
        return " " if measures else match[0]

    def take_pack(match: re.Match[str]) -> str:
        found.append(Measure("pack", float(match[1]), 1))
        return " "

    def take_size(match: re.Match[str]) -> str:
        value = match["value"] or match["number"] or match["first"]
        if value in _LETTER_SIZES:
            return f" {_LETTER_SIZES[value]} "
        number = _number(value)
        system = match["system"] or match["late"] or match["bare"] or ""
        # Only the small numbers are ambiguous: a UK 9 is a US 10, but 42 is always European.
        found.append(Measure(f"size {system}" if system and number < 30 else "size", number, 1))
        return " "

    def take_jeans(match: re.Match[str]) -> str:
        waist, leg = (float(number) for number in match.groups() if number)
        found.extend((Measure("size waist", waist, 1), Measure("size leg", leg, 1)))
        return " "

    if "pack" in folded:
        folded = _PAIR_PACK.sub("2 pack", folded)
    if " of " in folded or " d" in folded or " mit " in folded or " van " in folded:
        folded = _PACK_OF.sub(take_pack, folded)
    if not folded.isascii():
        folded = _CHINESE_COUNT.sub(lambda match: f" {_chinese_number(match[0])}", folded)
    folded = _MEASURE.sub(take, _JEANS.sub(take_jeans, folded))
    if _SIZE_HINT.search(folded):
        folded = _SIZE.sub(take_size, folded)
    return found, folded


def _read(match: re.Match[str]) -> list[Measure]:
    spelling = match["unit"]
    if spelling.startswith(("fl", "er")) and spelling not in _UNITS:
        spelling = re.sub(r"[-. ]|uid", "", spelling).replace("ounces", "oz").replace("ounce", "oz")
    if spelling not in _UNITS:
        return []
    dimension, unit = _UNITS[spelling]
    number = _number(match["number"], unit)
    if not number or _is_a_name(match, number):
        return []
    if spelling == "g" and number in _GIGABYTES and _CHINESE.search(match.string) and _is_a_device(match.string):
        dimension, unit = _UNITS["gb"]
    if dimension == "capacity" and match.string.startswith("/s", match.end()):
        dimension = "speed"
    measure = Measure(dimension, number, unit)
    times = float(match["before"] or match["after"] or 0)
    outer = float(match["outer"] or 1)
    if not times * outer:
        return [measure]
    if dimension == "length" and (match["outer"] or unit not in (1, _UNITS["ft"][1]) or number < 5 or times > 12):
        return [Measure("side", float(side), unit) for side in (match["outer"], times, number) if side]
    if dimension == "capacity":
        return [Measure(dimension, number * times, unit), Measure("module", number, unit)]
    return [measure, Measure("pack", times * outer, 1)]


def _is_a_name(match: re.Match[str], number: float) -> bool:
    """`5G`, `802.11 g`, `3M`, `7 in 1`, `1st` and the lens `f/4L` are not measures."""
    unit, text = match["unit"], match.string
    joined = match.end("number") == match.start("unit")
    if unit == "in":
        return not joined and re.match(r"[ -]?(?:[0-9]\b|one|[a-z]{3,} ?$|stock)", text[match.end() :]) is not None
    if unit == "st":
        return joined and number % 10 == 1
    if unit not in ("g", "l", "m", "v", "w"):
        return False
    if text.endswith(("f/", "f / "), 0, match.start()) or number == 802.11:
        return True
    if unit == "m":
        return match.start() == 0 and match[0] == "3m"
    return unit == "g" and joined and number in (2, 2.4, 3, 4, 5) and not (match["before"] or match["after"])


def _is_a_device(folded: str) -> bool:
    return re.search("手机|手機|内存|电脑|平板|硬盘|u盘|全网通|iphone|ipad|[45]g", folded) is not None


def _chinese_number(text: str) -> int:
    tens, ten, ones = text.replace("两", "二").rpartition("十")
    return 10 * int(unicodedata.numeric(tens or "一")) * bool(ten) + int(unicodedata.numeric(ones or "零"))


def _number(text: str, unit: float = 1) -> float:
    if "/" in text:
        return float(text[:-3].strip(" -") or 0) + int(text[-3]) / int(text[-1])
    # "1.250" and "1,250" are read by what is likely: over a thousand grams, but little more than a kilogram.
    is_fraction = unit > 1e-3 and ("." in text or (unit == 1 and re.fullmatch(r"[0-9]+,(?!000)[0-9]+", text)))
    if _THOUSANDS.fullmatch(text) and not is_fraction:
        return float(re.sub("[., ]", "", text))
    return float(text.replace(",", "."))
