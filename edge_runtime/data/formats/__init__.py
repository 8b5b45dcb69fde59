"""Reading outlines as labelling tools save them. `find.pair_outlines` is the front door."""
