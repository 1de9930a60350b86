"""Agents, and teams of them."""
