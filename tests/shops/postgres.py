"""A Node shop's database, which the tests read and change with SQL."""

import psycopg
from psycopg.rows import namedtuple_row
from sqlalchemy import make_url


class Database:
    def __init__(self, url):
        self.url = make_url(url).set(drivername="postgresql")

    @property
    def environment(self):
        url = self.url
        values = {
            "HOST": url.host,
            "PORT": url.port,
            "USER": url.username,
            "PASSWORD": url.password,
            "NAME": url.database,
        }
        return {f"DB_{name}": str(value) for name, value in values.items()}

    def connect(self):
        return psycopg.connect(self.url.render_as_string(hide_password=False), row_factory=namedtuple_row)
