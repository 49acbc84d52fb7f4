"""What these models can do for the commands, `explain` and the plots."""
