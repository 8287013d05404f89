"""Arithmetic, activations, conversions and reductions."""
