"""The disk cache, and the private names of numba that it and the compiler rely on."""

import os
import subprocess
import sys

import numpy as np
import pytest

from selfsim_optimized.compiler import (
    bare,
    bare_kernel,
    inlined,
    kernel,
    lean,
    lean_inlined,
    lean_kernel,
)

PROGRAM = """
from selfsim_optimized import internals
from selfsim_optimized.compiler import kernel
import os, pathlib, sys, tempfile

def refuse(*arguments, **keywords):
    raise PermissionError

if "READ_ONLY" in os.environ:
    tempfile.TemporaryFile = pathlib.Path.write_bytes = refuse

@kernel
def double(x):
    return 2 * x

print(double(21), "numba.np.linalg" in sys.modules)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(**environment):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | environment
        command = [sys.executable, tmp_path / "program.py"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        return done.stdout.strip(), done.stderr

    return run


def test_the_cache_spares_the_compiler_even_when_read_only_and_mends_itself(run, tmp_path):
    out, err = run(READ_ONLY="1")
    assert (out, "set NUMBA_CACHE_DIR" in err) == ("42 True", True)
    assert "Later runs reuse" in run()[1]
    assert run(READ_ONLY="1") == ("42 False", "")

    (file,) = tmp_path.glob("cache/*/*.nbc")
    content = file.read_bytes()
    file.write_bytes(content[:1000] + bytes(100) + content[1100:])
    assert run()[0] == "42 True"
    assert run() == ("42 False", "")

    (tmp_path / "program.py").write_text(PROGRAM.replace("2 * x", "3 * x"))
    assert run()[0] == "63 True"
    assert len(list(tmp_path.glob("cache/*/*"))) == 1


@pytest.mark.parametrize(
    ("name", "value"), [("NUMBA_DISABLE_JIT", "1"), ("NUMBA_NUM_THREADS", "x")]
)
def test_a_setting_that_cannot_work_is_named(run, name, value):
    err = run(**{name: value})[1]
    assert err.count("Traceback") == 1
    assert "ParameterError" in err.splitlines()[-1]
    assert name in err.splitlines()[-1]


def test_inner_functions_get_no_machine_code_of_their_own():
    @inlined
    def inner(x):
        return x + 1

    @bare
    def middle(x):
        return inner(x) * 2

    assert kernel(lambda x: middle(x))(1) == 4
    (compiled,) = inner.overloads.values()
    assert not compiled.library._codegen._engine.is_symbol_defined(compiled.fndesc.mangled_name)


def test_a_lean_function_is_compiled_once_and_by_fewer_passes():
    @lean
    def twice(x):
        return 2 * x

    caller = lean(lambda x: twice(1) + twice(2) + twice(x))
    assert kernel(lambda x: caller(x))(3) == 12
    (compiled,) = twice.overloads.values()
    (passes,) = compiled.metadata["pipeline_times"].values()
    assert not any("with_lifting" in name or "legalization" in name for name in passes)


def test_a_lean_function_is_called_and_not_copied_even_from_an_inlined_one():
    @lean
    def series(x):
        total = 0.0
        for power in range(1, x):
            total += 1 / power
        return total

    outer = lean_inlined(lambda x: series(x) + series(2 * x))
    assert lean_kernel(lambda x: outer(x))(2) == pytest.approx(1 + 11 / 6)
    (compiled,) = series.overloads.values()
    assert "alwaysinline" not in compiled.library.get_llvm_str()


def test_a_bare_kernel_cannot_allocate():
    with pytest.raises(Exception, match="NRT"):
        bare_kernel(lambda: np.empty(3))()
