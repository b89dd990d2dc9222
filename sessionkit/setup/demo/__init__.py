"""`sessionkit demo`. `story` says what its two people do, and `terminal` runs and prints their commands."""
