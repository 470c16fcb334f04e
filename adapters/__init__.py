"""One module or folder for each source. `registry` lists them; `original` is what they are given."""
