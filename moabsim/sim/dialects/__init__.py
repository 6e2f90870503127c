"""The parts in which a scheduler departs from the plain rules, and the choice among them."""
