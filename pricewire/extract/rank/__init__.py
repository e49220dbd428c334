"""Steps 4 and 5: the role of each amount, and the order of the candidates."""
