from sqlalchemy import select

from pricewire.observers.comparison.search import matching_ids
from pricewire.storage.tables.offers import offers

TITLES = {
    "sony": "Sony WH-1000XM5 Wireless Headphones",
    "coffee": "Crème Brûlée CAFÉ &amp; Größe Smørrebrød",
    "chinese": "索尼无线降噪耳机WH1000XM4黑色",
    "japanese": "ソニーワイヤレスヘッドホン 東京 都市",
    "wide": "ＵＳＢ ｹｰﾌﾞﾙ 128GB",
    "russian": "Электрический Чайник",
    "hindi": "बिजली की केतली",
    "thai": "หูฟังไร้สาย",
    "korean": "무선이어폰 블랙",
    "operators": 'Levi\'s "NEAR" and OR not 100% C++',
}
QUERIES = {
    "headphones SONY": "sony",
    "wh-1000xm5": "sony",
    "wh1000xm5": "sony",
    "sony kettle": "",
    "phones": "",
    "creme cafe BRULEE grosse smorrebrod": "coffee",
    "amp": "",
    "耳机": "chinese",
    "黑": "chinese",
    "索尼耳机": "chinese",
    "耳机 wh1000xm4 降噪": "chinese",
    "机耳": "",
    "ヘッドホン ソニー": "japanese",
    "ﾍｯﾄﾞﾎﾝ": "japanese",
    "京都": "",
    "usb ケーブル 128 gb": "wide",
    "чайник ЭЛЕКТРИЧЕСКИЙ": "russian",
    "केतली": "hindi",
    "कतल": "",
    "หูฟัง": "thai",
    "이어폰": "korean",
    "levi’s": "operators",
    "NEAR(levis OR": "operators",
    "not AND": "operators",
    '"100%" c++ *': "operators",
    "sony OR kettle": "",
    "terms:sony": "",
    "son*": "",
    "' & ! <-> \\ :*": "",
    "x" * 500: "",
}


async def test_titles_are_found_by_all_their_words_in_any_script(world):
    names = {await world.offer("a", title): name for name, title in TITLES.items()}
    found = {query: " ".join(names[offer_id] for offer_id in await world.search(query)) for query in QUERIES}
    assert found == QUERIES


async def test_the_closest_title_that_can_be_bought_comes_first(world):
    sold_out = await world.offer("a", "Desk Lamp", availability="out_of_stock")
    scattered = await world.offer("a", "Lamp, Desk")
    accessory = await world.offer("a", "Spare shade for the Lumora desk lamp")
    plain = await world.offer("a", "Lumora Desk Lamp")
    assert await world.search("desk lamp") == [plain, accessory, scattered, sold_out]


async def test_other_queries_can_filter_by_title(world):
    lamp, _ = await world.offer("a", "Desk Lamp"), await world.offer("a", "Kettle")

    def filtered(connection, query):
        return connection.scalars(select(offers.c.id).where(offers.c.id.in_(matching_ids(connection, query)))).all()

    assert [await world.database.read(filtered, query) for query in ("LAMP", "?")] == [[lamp], []]
