"""Making the bundles that run on board."""
