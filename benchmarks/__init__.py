"""Times chalklearn beside the libraries that it stands in for. Run it with `make bench`."""
