"""Both papers, equation by equation, in NumPy. Written to be read beside them.

Read the packages in this order. Each opens with the order of its own modules.

1. `similarity`: the texture features C_ij of Janaszewski & Kącki (2007).
2. `ifs`, `pifs` and `shapes`: from iterated function systems to the recognition of shapes, as in
   Gdawiec & Domańska (2011).

Where a paper is silent or misprinted, a numbered *reading* says what we take it to mean. The
manual lists them all in `docs/readings.md`.

A first reading can skip the rest. `extensions` holds what is ours and not the papers', and
`geometry` has the hull and the corners of a mask. `rounding` keeps floating point from changing an
answer, and `batches` keeps memory small. A module named `protocol` only serves the toolkit.
"""
