"""Placing masks, label images and outlines on an image."""
