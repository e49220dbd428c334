"""Putting a wrong price right: choosing among the page's candidates, and striking points from history."""

from fastapi import Request, Response
from sqlalchemy import Connection

from pricewire.core.control import CheckUrl
from pricewire.core.offers import OfferReading
from pricewire.core.rules import Pin, Rule
from pricewire.dashboard.pages.product import Offer, check_now, page_of
from pricewire.dashboard.rendering import done, page
from pricewire.dashboard.routing import Id, Switch, Text, page_router
from pricewire.dashboard.sessions import Me, is_from_elsewhere
from pricewire.extract.explanation import Explanation
from pricewire.ingest.api import strike_point
from pricewire.scheduler.api import OfferEdit, ShopEdit, edit_shop, offer_rule, stored_edits
from pricewire.server.access import Caller, NodeDep
from pricewire.server.editing import edit_as
from pricewire.server.node import Node
from pricewire.server.routes.offers import require_usable

router = page_router(admin=True)


@router.get("/offers/{offer_id}/candidates")
async def candidates(request: Request, node: NodeDep, offer: Offer) -> Response:
    if is_from_elsewhere(request):  # it costs the shop a request, which no other site may cause
        return done(request, page_of(offer))
    result = await node.scheduler.control.call(CheckUrl(url=offer.url, explain=True))
    found = Explanation.model_validate(result.explanation).candidates if result.explanation else ()
    return page(request, "candidates.html", offer=offer, reading=result.reading, candidates=found)


@router.post("/offers/{offer_id}/rule")
async def choose(
    request: Request, node: NodeDep, me: Me, offer: Offer, candidate: Text = "", whole_shop: Switch = False
) -> Response:
    """Without a candidate, the choice is given back to Pricewire."""
    pin = Pin(candidate=candidate) if candidate else None
    require_usable(Rule(price=pin))
    await node.database.write(_pin_price, node, me, offer, pin, whole_shop)
    outcome = await check_now(node, me, offer)
    saved = f"Rule saved. {outcome} A wrong price in the history can be struck under “Changes”."
    return done(request, page_of(offer), saved if pin else f"Rule removed. {outcome}")


@router.post("/offers/{offer_id}/history/{point_id}/strike")
async def strike(request: Request, node: NodeDep, offer: Offer, point_id: Id) -> Response:
    await node.database.write(strike_point, node.bus, point_id)
    return done(request, page_of(offer), "Struck from the history.")


def _pin_price(
    connection: Connection, node: Node, me: Caller, offer: OfferReading, pin: Pin | None, whole_shop: bool
) -> None:
    if whole_shop:
        stored = stored_edits(connection, [offer.shop]).get(offer.shop, ShopEdit())
        edit_shop(connection, node.bus, offer.shop, ShopEdit(rule=_with_price(stored.rule, pin)))
    # The offer's own pin would outrank its shop's.
    own = _with_price(offer_rule(connection, offer.url), None if whole_shop else pin)
    edit_as(connection, node, me, [OfferEdit(url=offer.url, rule=own)])


def _with_price(rule: Rule | None, pin: Pin | None) -> Rule | None:
    """The rest of the rule stays as it is."""
    fields = (rule.model_dump(exclude={"price"}) if rule else {}) | ({"price": pin} if pin else {})
    return Rule(**fields) if fields else None
