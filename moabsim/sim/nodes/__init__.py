"""Who holds which processors, and where a job would fit. This layer knows no queue policy."""
