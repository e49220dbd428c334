"""What the comparison observer writes: which offers are the same product."""

from sqlalchemy import BigInteger, Column, Table

from pricewire.core.tables.base import Id, metadata

product_offers = Table(
    "product_offers",
    metadata,
    Column("offer_id", Id, primary_key=True, autoincrement=False),
    Column("product_id", BigInteger, nullable=False, index=True),
)
