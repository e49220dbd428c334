import pytest

from pricewire.extract import read_page
from tests.extract.cases import page

URL = "https://shop.example/p/orla-lamp"
SCRIPT = '<script src="/app.js"></script>'
GATES = [
    ("age", "<h1>Ben je 18 jaar of ouder?</h1><form><button>Ja</button><button>Nee</button></form>"),
    ("age", f"{SCRIPT}<h1>Welcome</h1><p>You must be of legal drinking age to enter.</p><button>Enter</button>"),
    ("age", "<h1>Cave Morel</h1><p>Pour visiter ce site, vous devez être majeur.</p><a href=?ok=1>Entrer</a>"),
    ("age", "<h2>年齢確認</h2><p>あなたは20歳以上ですか？</p><a href=?y>はい</a><a href=/>いいえ</a>"),
    ("age", "<h1>Vai jums ir 18 gadi?</h1><button>Jā</button><button>Nē</button>"),
    ("country", "<h1>Choose a country</h1>" + "<a href=/x>Some Far Country</a>" * 250),
    ("country", "<h1>Willkommen</h1><p>Bitte wählen Sie Ihr Lieferland.</p><a href=/de/>Deutschland</a>"),
    ("country", "<h1>Sorry</h1><p>This site is not available in your country.</p>"),
    ("country", "<h1>Sveiki</h1><a href=/lv-lv/p/orla-lamp>Latvija</a><a href=/et-ee/p/orla-lamp>Eesti</a>"),
    ("consent", "<h1>Before you continue</h1><p>We use cookies.</p><button>Accept all</button>"),
    ("password", "<h1>Orla</h1><h2>Opening soon</h2><label>Enter store using password</label><input type=password>"),
    ("waiting_room", "<h1>We are busier than usual</h1><p>There are 1,204 shoppers ahead of you.</p>"),
    ("waiting_room", f"{SCRIPT}<h1>Gleich geht es weiter</h1><p>Sie sind in der Warteschlange. Wartezeit: 5 Min.</p>"),
    ("waiting_room", "<h1>Estás en la fila virtual</h1><p>Envío gratis desde 50 €</p>"),
    ("waiting_room", "<p>ただいまアクセスが集中しています。順番にご案内します。</p>"),
    ("waiting_room", '<meta http-equiv="refresh" content="30"><h1>Uzgaidiet</h1><p>Drīz ielaidīsim.</p>'),
]


@pytest.mark.parametrize(("gate", "body"), GATES, ids=[f"{gate} {index}" for index, (gate, _) in enumerate(GATES)])
def test_a_gate_is_blocked(gate, body):
    reading = read_page(page(body), URL)
    assert (reading.status, reading.gate, reading.price, reading.availability) == ("blocked", gate, None, None)


@pytest.mark.parametrize(
    "body",
    [
        f"{SCRIPT}<h1>We'll be back soon!</h1><p>The shop is temporarily unavailable.</p>",
        "<h1>Back soon</h1>",
        "<p>Briefly unavailable for scheduled maintenance. Check back in a minute.</p>",
        "<h1>Orla</h1><p>Wir führen gerade Wartungsarbeiten durch.</p>",
        "<title>Maintenance | Orla</title><h1>Oups</h1><p>Merci de votre patience.</p>",
        "<h1>На сайте ведутся технические работы</h1>",
        "<h1>Something went wrong</h1>",
    ],
)
def test_an_outage_is_a_failed_check(body):
    reading = read_page(page(body), URL)
    assert (reading.status, reading.availability) == ("error", None)


@pytest.mark.parametrize(
    ("status", "path", "body"),
    [
        ("ok", "orla", "<dialog><h2>Are you over 18?</h2></dialog><h1>Orla Gin</h1><p>£30.00</p><button>Buy</button>"),
        ("no_price", "waiting-room-chair", "<h1>Waiting Room Chair</h1><p>Sold out</p>"),
        ("no_price", "orla", "<h1>Orla Lamp</h1><p>Sold out due to high demand</p><button>Notify me</button>"),
        ("no_price", "4711", "<h1>Glen Tarrow 18 ans</h1><p>Épuisé</p>"),
        ("not_product", "orla", f'{SCRIPT}<div id="app"></div><div class="modal"><h2>Are you over 18?</h2></div>'),
        ("not_product", "orla", f'{SCRIPT}<div id="app"></div><footer>Select your country</footer>'),
        ("not_product", "orla", f'{SCRIPT}<p>Delivery is slow due to high demand</p><div id="app"></div>'),
        ("not_product", "orla", f'{SCRIPT}<div id="app"><h1>Something went wrong</h1></div>'),
        ("not_product", "orla", "<h1>Page not found</h1><p>Select your country</p>"),
    ],
)
def test_a_gates_words_on_another_page_block_nothing(status, path, body):
    assert read_page(page(body), f"https://shop.example/p/{path}").status == status
