"""One self-contained graph that any LiteRT client runs in a single call."""
