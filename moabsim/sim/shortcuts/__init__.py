"""All that is remembered only for speed. `Options.shortcuts` turns it off, and no schedule may change."""
