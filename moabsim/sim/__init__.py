"""The engine. It touches no file, clock or terminal, and its time is whole seconds.

Begin with `poll`, which is one scheduling iteration, and `simulation`, the loop around it.
Soft limits act in `rules.eligibility`, and a new kind of event goes in `events`.
"""
