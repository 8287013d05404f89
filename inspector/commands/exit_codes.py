"""How a command ends. TRIPPED means that a check or a break condition found something."""

DONE, TRIPPED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130
