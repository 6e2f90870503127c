"""Backfill, priority reservations and preemption."""
