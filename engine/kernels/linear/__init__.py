"""Convolutions, matrix products and pools."""
