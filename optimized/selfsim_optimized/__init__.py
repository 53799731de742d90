"""The reference's answers, fast. Shares no arithmetic with the reference."""

import os

from selfsim_spec.errors import ParameterError

if (
    not os.environ.get("NUMBA_NUM_THREADS", "1").strip().isdecimal()
):  # numba would print a traceback
    raise ParameterError("NUMBA_NUM_THREADS must be a whole number of threads. Mend or unset it.")
