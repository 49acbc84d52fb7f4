"""Ways to share one long sequence among the threads, where its chain has forgotten the past."""
