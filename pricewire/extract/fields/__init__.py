"""The fields of a reading, one module to each."""
