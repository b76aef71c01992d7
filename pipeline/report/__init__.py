"""The offline HTML report and the headline figures."""
