"""Which nodes, boxes and edges stand for a subgraph, and where they go."""
