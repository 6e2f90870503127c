"""The weights of the priority formula."""
