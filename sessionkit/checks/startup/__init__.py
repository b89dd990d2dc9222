"""What other programs load when they start in a temporary checkout."""
