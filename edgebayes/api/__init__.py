"""The functions that `import edgebayes` offers, one module for each command."""
