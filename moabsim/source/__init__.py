"""Any SOURCE as a policy, a cluster and a workload."""
