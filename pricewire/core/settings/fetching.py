from pathlib import Path

from pydantic import BaseModel, Field


class FetchingSettings(BaseModel):
    browser: Path | None = Field(None, description="Path of a Chromium; by default one is found on the machine.")
    browser_pages: int = Field(6, ge=0, le=256, description="Most pages that a fetcher renders at once; 0 for none.")
    fetcher_capacity: int = Field(256, ge=1, le=10_000, description="Most leases that a fetcher works on at once.")
    fetch_timeout: float = Field(20, gt=0, le=300, description="Most seconds for one request, its body included.")
    render_timeout: float = Field(12, gt=0, le=300, description="Most seconds for a rendered page's price to settle.")
    page_size_limit: int = Field(10 * 2**20, ge=1024, description="Most bytes of a page, after decompression.")
    audit_interval: float = Field(
        600,
        gt=0,
        description="Seconds after an offer's render for which a new price or stock is stored without another.",
    )
    contact: str | None = Field(
        None, pattern=r"^[!-'*-~]+$", description="A URL or e-mail address for the User-Agent, so shops can reach you."
    )
