"""The services that host pull requests. `forge.py` says what each must tell."""
