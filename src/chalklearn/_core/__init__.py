"""What every algorithm needs and none owns: kernels, threads, checks and progress."""
