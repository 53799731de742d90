"""Batches of files, from their paths to one table, on this machine or on a cluster."""
