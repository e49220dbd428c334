"""Plain HTTP: robots.txt, permits, redirects, cookies and compression."""
