"""What the commands do, apart from reading their options and printing."""
