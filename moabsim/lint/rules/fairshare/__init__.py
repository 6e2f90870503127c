"""Fairshare targets, caps and windows."""
