"""The networks. To add one, write its builder here and give it an entry in `registry`."""
