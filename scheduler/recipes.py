"""What has been learned of how to read each shop, shared by all fetchers, and the audits that keep it honest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import AwareDatetime
from sqlalchemy import Connection, delete, select, update

from pricewire.core import clock
from pricewire.core.bus import Bus
from pricewire.core.bus.topics import COMMANDS, SHOP_CHANGED
from pricewire.core.database import Database, after_commit
from pricewire.core.messages.commands import Recheck
from pricewire.core.messages.leases import Result
from pricewire.core.messages.recipes import Lesson, RecipeBrief, RecipeSummary, shape_of
from pricewire.core.rules import Rule
from pricewire.core.settings import Settings
from pricewire.core.sql import upsert_rows
from pricewire.core.tables.recipes import recipes
from pricewire.core.tables.scheduler import offers
from pricewire.core.tasks import run_periodically

_MOST_SHAPES = 200
"""For each shop. Beyond that, the recipe that was learned longest ago goes."""
_FORCE_AUDIT_AFTER = 0.85
_LOOKS_PER_INTERVAL = 40
_LOOKS_BEFORE_OTHERS = 4
_OTHERS = 2


class RecipeInfo(RecipeSummary):
    shop: str
    shape: str
    learned_at: AwareDatetime
    audited_at: AwareDatetime | None


@dataclass(frozen=True)
class _Entry:
    brief: RecipeBrief
    audited_at: float | None = None
    unaudited_offer_id: int | None = None


class RecipeBook:
    """The leading scheduler's. It is made anew whenever a scheduler takes the lead."""

    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._interval = settings.audit_interval
        self._force_after = _FORCE_AUDIT_AFTER * settings.audit_interval
        self._database = database
        self._bus = bus
        self._entries: dict[str, dict[str, _Entry]] = {}
        self._tries: dict[tuple[str, str, float, int], int] = {}
        """For how many looks each audit has been due."""

    async def load(self, shop: str | None = None) -> None:
        """Read all shops' recipes, or one shop's again after a `SHOP_CHANGED` signal."""
        for name, entry in await self._database.read(_read_entries, shop):
            self._keep(name, entry)

    def brief(self, url: str, shop: str, rule: Rule | None) -> RecipeBrief | None:
        """What a lease for this page should carry."""
        entry = self._entries[shop].get(shape_of(url, rule)) if shop in self._entries else None
        return entry.brief if entry else None

    def learn(self, connection: Connection, results: Sequence[Result], now: float) -> None:
        """Apply the results' lessons, in the transaction that closes their leases."""
        for result in results:
            if (lesson := result.lesson) and not self._changes_nothing(result, lesson):
                self._apply(connection, result, lesson, now)

    async def run(self) -> None:
        """Periodic work, until cancelled."""
        await run_periodically({self._force_audits: self._interval / _LOOKS_PER_INTERVAL})

    def _changes_nothing(self, result: Result, lesson: Lesson) -> bool:
        """True of nearly every replay, which so costs no query."""
        if lesson.body is not None:
            return False
        entry = self._entries.get(result.shop, {}).get(lesson.shape)
        noted = entry is not None and entry.brief.epoch == lesson.epoch and entry.unaudited_offer_id is not None
        return noted or result.offer_id is None

    def _apply(self, connection: Connection, result: Result, lesson: Lesson, now: float) -> None:
        stored = _read_entries(connection, result.shop, lesson.shape)
        old = stored[0][1] if stored else _Entry(RecipeBrief(shape=lesson.shape))
        row = {"shop": result.shop, "shape": lesson.shape}
        if lesson.body is None:
            if lesson.epoch < old.brief.epoch and old.brief.body and result.offer_id:
                self._recheck(connection, [result.offer_id], now)  # It was on its way while its recipe was refuted.
            if lesson.epoch != old.brief.epoch or not stored:
                return
            new = replace(old, unaudited_offer_id=old.unaudited_offer_id or result.offer_id)
            if new != old:
                connection.execute(update(recipes).filter_by(**row).values(unaudited_offer_id=new.unaudited_offer_id))
        elif (lesson.epoch, lesson.version) > (old.brief.epoch, old.brief.version):
            refuted = lesson.epoch > old.brief.epoch
            if refuted and old.unaudited_offer_id and old.audited_at:
                doubtful = _read_since(connection, result.shop, lesson.shape, old.audited_at, result.offer_id)
                self._recheck(connection, doubtful, now)
            audited = refuted or lesson.audited_at != old.audited_at
            brief = RecipeBrief(shape=lesson.shape, epoch=lesson.epoch, version=lesson.version, body=lesson.body)
            new = _Entry(brief, lesson.audited_at, None if audited else old.unaudited_offer_id)
            times = {"learned_at": now, "audited_at": new.audited_at, "unaudited_offer_id": new.unaudited_offer_id}
            summary = lesson.summary.model_dump(mode="json") if lesson.summary else None
            upsert_rows(connection, recipes, [row | dict(brief) | times | {"summary": summary}])
            if not stored:
                self._prune(connection, result.shop)
        else:
            return
        after_commit(connection, lambda: self._keep(result.shop, new))

    def _keep(self, shop: str, entry: _Entry) -> None:
        shapes, brief = self._entries.setdefault(shop, {}), entry.brief
        old = shapes.get(brief.shape)
        if old is None or (brief.epoch, brief.version) >= (old.brief.epoch, old.brief.version):
            shapes[brief.shape] = entry

    def _prune(self, connection: Connection, shop: str) -> None:
        by_age = select(recipes.c.shape).filter_by(shop=shop).order_by(recipes.c.learned_at.desc())
        if shapes := connection.scalars(by_age.offset(_MOST_SHAPES)).all():
            connection.execute(delete(recipes).where(recipes.c.shop == shop, recipes.c.shape.in_(shapes)))
            after_commit(connection, lambda: [self._entries[shop].pop(shape, None) for shape in shapes])

    def _recheck(self, connection: Connection, offer_ids: Sequence[int], now: float, *, render: bool = False) -> None:
        commands = [Recheck(offer_id=offer_id, fresh_after=now, render=render) for offer_id in offer_ids]
        self._bus.stage(connection, COMMANDS, commands)

    async def _force_audits(self) -> None:
        """Fetchers audit the recipes that they use. This is for one that was used, and then not again."""
        now = clock.now()
        due = [
            (shop, entry.brief.shape, entry.audited_at, entry.unaudited_offer_id)
            for shop, shapes in self._entries.items()
            for entry in shapes.values()
            if entry.unaudited_offer_id and entry.audited_at and now > entry.audited_at + self._force_after
        ]
        self._tries = {audit: self._tries.get(audit, 0) + 1 for audit in due}
        for (shop, shape, audited_at, offer_id), tries in self._tries.items():
            if tries == 1:
                await self._database.write(self._recheck, [offer_id], now, render=True)
            elif tries == _LOOKS_BEFORE_OTHERS:  # That offer may have gone, or lost its price.
                others = await self._database.read(_read_since, shop, shape, audited_at, offer_id)
                await self._database.write(self._recheck, others[:_OTHERS], now, render=True)


def list_recipes(connection: Connection, shop: str | None, limit: int) -> list[RecipeInfo]:
    query = select(recipes).where(recipes.c.summary.is_not(None)).order_by(recipes.c.shop, recipes.c.shape)
    return [
        RecipeInfo(
            shop=row.shop,
            shape=row.shape,
            learned_at=clock.to_datetime(float(row.learned_at)),
            audited_at=clock.to_datetime(row.audited_at),
            **row.summary,
        )
        for row in connection.execute((query.filter_by(shop=shop) if shop else query).limit(limit))
    ]


def forget_recipes(connection: Connection, bus: Bus, shop: str) -> None:
    blank = dict.fromkeys(("body", "summary", "audited_at", "unaudited_offer_id"))
    connection.execute(update(recipes).filter_by(shop=shop).values(epoch=recipes.c.epoch + 1, **blank))
    bus.signal_on_commit(connection, SHOP_CHANGED, shop)


def _read_entries(connection: Connection, shop: str | None, shape: str | None = None) -> list[tuple[str, _Entry]]:
    wanted = {name: value for name, value in (("shop", shop), ("shape", shape)) if value is not None}
    return [
        (
            row.shop,
            _Entry(
                RecipeBrief(shape=row.shape, epoch=row.epoch, version=row.version, body=row.body),
                row.audited_at,
                row.unaudited_offer_id,
            ),
        )
        for row in connection.execute(select(recipes).filter_by(**wanted))
    ]


def _read_since(connection: Connection, shop: str, shape: str, audited_at: float, other_than: int | None) -> list[int]:
    """The offers of a shape, under any rule, that were checked after its last good audit."""
    checked = select(offers.c.id, offers.c.url).where(offers.c.shop == shop, offers.c.checked_at > audited_at)
    rows = connection.execute(checked)
    return [row.id for row in rows if row.id != other_than and shape_of(row.url) == shape.partition(" ")[0]]
