"""How a gradient step is divided among threads, with their buffers and tuned loops."""
