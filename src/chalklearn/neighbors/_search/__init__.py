"""The tuned parts of the searches: heaps, bounds, lists of pairs and tables of distances."""
