"""This package writes the report as one HTML page."""
