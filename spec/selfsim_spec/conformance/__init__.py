"""What an implementation is asked, and what it answers. `docs/spec/protocol.md` has the rules.

`messages` holds the parts that all operations share, `requests` and `answers` those of each one,
and `vectors.json` and `large.jsonl.xz` the fixed cases.
"""

PROTOCOL = 1
"""Goes up when a message changes so that an existing implementation would misread it."""

VECTORS_VERSION = 2
"""Goes up with each release that changes a case or its answer."""
