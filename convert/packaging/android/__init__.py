"""An Android library and sample app. Their files are in `project/`."""
