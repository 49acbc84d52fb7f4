"""The tuned parts of SMO: its working sets, and its ways to compute and hold the kernel matrix."""
