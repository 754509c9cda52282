"""Simulated problems with a known truth."""
