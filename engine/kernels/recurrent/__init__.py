"""Ops with state: recurrent cells, variables and tables."""
