"""Readers for runway databases, labelled runway frames and simulator flights."""
