"""The dashboard's routes, a module per page. Like the API's, they call the service that owns the data."""

from pricewire.dashboard.pages import (
    account,
    alerts,
    atom,
    catalogue,
    corrections,
    extension,
    live,
    operations,
    people,
    product,
    reference,
    reports,
    sign_in,
    transfer,
    watch_list,
)

_FOR_EVERYONE = (
    watch_list,
    product,
    live,
    alerts,
    atom,
    catalogue,
    reports,
    extension,
    account,
    transfer,
    reference,
    sign_in,
)
_FOR_ADMINS = (corrections, operations, people)
ROUTERS = tuple(module.router for module in (*_FOR_EVERYONE, *_FOR_ADMINS))
