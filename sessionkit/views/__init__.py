"""Turns results into text, JSON and pages."""
