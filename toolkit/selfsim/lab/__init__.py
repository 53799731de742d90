"""The explorer that `selfsim lab` serves. Every number in it comes from the toolkit."""
