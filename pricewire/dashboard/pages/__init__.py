"""The dashboard's routes, a module per page. They call the owners of the data, as the API's routes do."""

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
