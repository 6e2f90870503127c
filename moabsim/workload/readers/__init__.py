"""One module for each family of files. `formats` says which reads what."""
