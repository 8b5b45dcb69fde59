"""One reader for each annotation format. To add one, write a module and list it in `registry`."""
