"""Limits on totals of jobs and on one job's size."""
