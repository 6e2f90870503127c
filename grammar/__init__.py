"""The syntax of moab.cfg, installed as `moabsim.grammar`."""
