"""Reading a labelled data set. Inference never imports this package."""
