"""The database: connections, tables, migrations, and the queries that several services share."""
