"""Reports as one self-contained HTML file. These modules need the `html` extra."""
