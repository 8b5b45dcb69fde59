"""Deciding what each file in a DATA folder is: photo, mask, annotation, table, list or unused."""
