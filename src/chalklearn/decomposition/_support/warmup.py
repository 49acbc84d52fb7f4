"""Small fits that reach every kernel of this family, in every type."""
