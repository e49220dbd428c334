"""A warm pool of Chromium pages, driven by Playwright."""
