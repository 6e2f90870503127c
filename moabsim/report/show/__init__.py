"""What `moabsim show` tells of a policy."""
