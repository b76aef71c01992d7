"""One module per DVC stage: settings, read, call, write."""
