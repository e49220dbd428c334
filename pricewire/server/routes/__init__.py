"""The API's routes, a module per subject. Each checks the caller's key, and calls the service that owns the data."""

from pricewire.server.routes import (
    alerts,
    catalogue,
    comparison,
    crawls,
    events,
    feed,
    keys,
    leases,
    maintenance,
    offers,
    operations,
    pages,
    people,
    prices,
    recipes,
    reports,
    shops,
    signing,
    transfer,
)

# Routes are tried in order, so the busiest come first.
_SUBJECTS = (events, prices, leases, comparison, alerts, feed, offers, pages, shops, recipes, crawls, transfer)
ROUTERS = tuple(
    subject.router for subject in (*_SUBJECTS, catalogue, reports, operations, maintenance, keys, people, signing)
)
