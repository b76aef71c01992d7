"""Measuring the landing chain, over any runner of its networks. No torch."""
