"""The reference's answers, fast. Shares no arithmetic with the reference."""

import os

from selfsim_spec.errors import ParameterError

# numba would print a traceback of its own.
if not os.environ.get("NUMBA_NUM_THREADS", "1").strip().isdecimal():
    raise ParameterError("NUMBA_NUM_THREADS must be a whole number of threads. Mend or unset it.")
