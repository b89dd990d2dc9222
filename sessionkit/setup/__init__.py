"""This package does the work of the commands `init`, `install`, `uninstall`, `doctor` and `demo`."""
