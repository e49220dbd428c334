"""The dashboard's routes, a module per page. Like the API's, they call the service that owns the data."""

from pricewire.dashboard.pages import (
    alerts,
    corrections,
    extension,
    live,
    operations,
    product,
    reference,
    sign_in,
    watch_list,
)

_PAGES = (watch_list, product, corrections, live, alerts, operations, extension, reference, sign_in)
ROUTERS = tuple(module.router for module in _PAGES)
