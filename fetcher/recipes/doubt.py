class Doubt(Exception):
    """A recipe cannot vouch for this reading, so the fetch goes up the ladder. The message says why."""
