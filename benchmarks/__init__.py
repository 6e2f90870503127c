"""Speed and growth, measured on the installed command. See docs/speed.md."""
