"""What a fitted ensemble of trees can do, however its trees were grown."""
