"""Mathematics that more than one algorithm shares."""
