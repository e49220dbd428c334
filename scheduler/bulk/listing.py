"""What an operator sees of a shop's sources, and having them forgotten. Each function is a database job."""

from pydantic import AwareDatetime, Field
from sqlalchemy import Connection, delete, func, select

from pricewire.core import clock
from pricewire.core.messages.base import FrozenModel
from pricewire.core.messages.bulk import SourceKind
from pricewire.scheduler.bulk.agreement import EntryState
from pricewire.scheduler.bulk.source import SourceRecord
from pricewire.storage.tables.scheduler import bulk_entries, bulk_sources


class SourceInfo(FrozenModel):
    name: str
    kind: SourceKind
    offers: int = Field(description="Those whose pages have agreed with it.")
    ids_per_request: int | None = Field(description="Null for a source that is read in parts, or has not answered.")
    resumes_at: AwareDatetime | None
    reason: str | None = Field(description="Why it is not asked until then.")


def list_sources(connection: Connection, shop: str) -> list[SourceInfo]:
    agreed = select(func.count()).where(
        bulk_entries.c.shop == shop,
        bulk_entries.c.source == bulk_sources.c.name,
        bulk_entries.c.state == EntryState.AGREED.value,
    )
    query = select(bulk_sources.c.record, agreed.scalar_subquery()).where(bulk_sources.c.shop == shop)
    found = [
        (SourceRecord.model_validate(stored), offers)
        for stored, offers in connection.execute(query.order_by(bulk_sources.c.name))
    ]
    return [_info(record, offers) for record, offers in found if record.hint.kind is not SourceKind.UCP_PROFILE]


def forget_sources(connection: Connection, shop: str) -> None:
    for table in (bulk_sources, bulk_entries):
        connection.execute(delete(table).where(table.c.shop == shop))


def _info(record: SourceRecord, offers: int) -> SourceInfo:
    is_resting = record.is_resting(clock.now())
    return SourceInfo(
        name=record.hint.name,
        kind=record.hint.kind,
        offers=offers,
        ids_per_request=record.batch_size if record.hint.forms and record.has_answered else None,
        resumes_at=clock.to_datetime(sum(record.rest)) if is_resting else None,
        reason=record.reason if is_resting else None,
    )
