"""A web page that runs standalone models offline. Its files are in `page/`."""
