"""Ops that move, pick or make values."""
