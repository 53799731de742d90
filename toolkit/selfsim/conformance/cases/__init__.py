"""Inputs for each operation. One function serves the small vectors and the fresh cases."""
