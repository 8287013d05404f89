"""Custom ops that are common enough to need no plugin."""
