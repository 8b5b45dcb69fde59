"""The commands. Each parses its options, calls one function of `edgebayes.api` and prints."""
