"""From a model file to what a phone runs: one self-contained graph, a web page, an app."""
