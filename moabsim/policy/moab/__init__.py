"""From a job's credentials to its entitlements, as Moab and Maui decide them."""
