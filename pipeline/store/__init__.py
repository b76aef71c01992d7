"""Artifacts on disk: image shards, weights, result rows and params."""
