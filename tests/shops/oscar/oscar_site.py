"""An Oscar shop in the working directory. Run by Oscar's own Python: `seed`, `change`, `dump` or `serve PORT`."""

import json
import sys
from pathlib import Path

import django
import oscar
import oscar.defaults
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.urls import include, path
from oscar.core.loading import get_class, get_model

settings.configure(
    **{name: value for name, value in vars(oscar.defaults).items() if name.isupper()}
    | {"OSCAR_SHOP_NAME": "Crema Corner", "OSCAR_DEFAULT_CURRENCY": "USD", "OSCAR_PRODUCTS_PER_PAGE": 8},
    SECRET_KEY="for tests only",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    SITE_ID=1,
    LANGUAGE_CODE="en-us",
    STATIC_URL="/static/",
    MEDIA_URL="/media/",
    MEDIA_ROOT=Path("media").resolve(),
    INSTALLED_APPS=[*oscar.INSTALLED_APPS, "sorl.thumbnail"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": "shop.sqlite3",
            "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA synchronous=OFF"},
        }
    },
    HAYSTACK_CONNECTIONS={"default": {"ENGINE": "haystack.backends.whoosh_backend.WhooshEngine", "PATH": "index"}},
    LOGGING={
        "version": 1,
        "disable_existing_loggers": False,
        "handlers": {"log": {"class": "logging.StreamHandler"}},
        "root": {"handlers": ["log"]},
    },
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "oscar.apps.basket.middleware.BasketMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "DIRS": [Path(__file__).parent / "templates"],
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.template.context_processors.i18n",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                    "oscar.apps.search.context_processors.search_form",
                    "oscar.apps.checkout.context_processors.checkout",
                    "oscar.core.context_processors.metadata",
                ]
            },
        }
    ],
)
django.setup()
# Making the tables straight from the models is far quicker than migrating.
settings.MIGRATION_MODULES = {app.label: None for app in apps.get_app_configs()}
urlpatterns = [path("i18n/", include("django.conf.urls.i18n")), path("", include(apps.get_app_config("oscar").urls[0]))]
Product, StockRecord = get_model("catalogue", "Product"), get_model("partner", "StockRecord")


def seed():
    call_command("migrate", run_syncdb=True, verbosity=0)
    kind = get_model("catalogue", "ProductClass").objects.create(name="Coffee gear")
    category = get_class("catalogue.categories", "create_from_breadcrumbs")("Brewing")
    partner = get_model("partner", "Partner").objects.create(name="Warehouse")
    for entry in json.load(sys.stdin):
        product = Product.objects.create(
            title=entry["name"],
            slug=entry["slug"],
            upc=entry["gtin"],
            description="Free delivery on orders over $75.00.",
            product_class=kind,
            structure=Product.PARENT if entry["items"][0]["size"] else Product.STANDALONE,
        )
        product.categories.add(category)
        for rank, other in enumerate(Product.objects.browsable().exclude(pk=product.pk)[:3]):
            product.primary_recommendations.create(recommendation=other, ranking=rank)
        for item in entry["items"]:
            sold = product
            if item["size"]:
                sold = product.children.create(title=f"{product.title}, {item['size']}", structure=Product.CHILD)
            sold.stockrecords.create(
                partner=partner,
                partner_sku=item["sku"],
                price=item["price"],
                price_currency=entry["currency"] or "USD",
                num_in_stock=item["stock"],
            )
    call_command("update_index", verbosity=0)


def change():
    for sku, new in json.load(sys.stdin).items():
        record = StockRecord.objects.get(partner_sku=sku)
        if new is None:
            record.product.delete()
        else:
            record.price, record.num_in_stock = new.get("price", record.price), new.get("stock", record.num_in_stock)
            record.save()


def dump():
    """Print each product with the price and stock that Oscar quotes for it. A parent has its first variant's price."""
    strategy, rows = get_class("partner.strategy", "Selector")().strategy(), []
    for product in Product.objects.all():
        quote = (strategy.fetch_for_parent if product.is_parent else strategy.fetch_for_product)(product)
        rows.append(
            {
                "id": product.id,
                "parent": product.parent_id,
                "path": product.get_absolute_url(),
                "title": product.get_title(),
                "upc": product.upc,
                "price": str(quote.price.incl_tax),
                "currency": quote.price.currency,
                "available": quote.availability.is_available_to_buy,
            }
        )
    json.dump(rows, sys.stdout)


def serve(port):
    call_command("runserver", f"127.0.0.1:{port}", "--noreload", "--insecure", "--skip-checks")


{"seed": seed, "change": change, "dump": dump, "serve": serve}[sys.argv[1]](*sys.argv[2:])
