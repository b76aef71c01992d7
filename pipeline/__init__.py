"""aerobust: how vision models on aircraft and UAVs hold up, and which defense helps."""
