"""Sets up what Pricewire needs on this machine. Only the standard library is used: there may be no venv yet."""
