"""Any SOURCE as policy, nodes, jobs and expectations."""
