"""Monte Carlo dropout: drawing the masks, running the graph, and summarizing the samples."""
