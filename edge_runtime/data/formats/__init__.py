"""Annotation files and mask images, read as lesion pixels.

`documents` reads the files of labelling tools, with one module of `readers` for each format, and
`drawings` draws their shapes. `mask_classes` reads mask images. `drafts` writes outlines for a
person to check.
"""
