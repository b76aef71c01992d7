"""The workbench: a local page to try the trained models by hand."""
