"""Simulated problems with a known truth, and simulated experts."""
