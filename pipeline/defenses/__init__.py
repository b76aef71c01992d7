"""Ensembles and detectors of adversarial images."""
