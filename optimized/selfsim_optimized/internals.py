"""Every private name of numba that this package uses, and what each one buys.

numba's own disk cache imports the whole compiler before it loads anything, watches only a kernel's
own file, and fails on a damaged or read-only folder. And numba makes machine code for every inner
function, although only the kernels that hold them ever run, and takes each through passes that most
do not need. `pyproject.toml` bounds numba's version for this module's sake, and
`tests/optimized/test_compiler.py` fails if a name changes.
"""

import gc
import logging
import operator
import os
import pickle
import sys
import tempfile
import zlib
from contextlib import suppress
from functools import cache, partial
from graphlib import TopologicalSorter
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import extending
from numba.core import codegen, compiler, compiler_machinery, lowering, serialize, typed_passes
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

import selfsim_spec
from selfsim_spec.errors import ParameterError

if numba.config.DISABLE_JIT:
    raise ParameterError(
        "The optimized backend cannot run while NUMBA_DISABLE_JIT is set. "
        "Unset it, or choose the reference backend."
    )

WITHOUT_COUNTING = {"_nrt": False}
"""The option that leaves out reference counting, and with it allocation."""

_PACKAGE = Path(__file__).parent


class _InnerLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that is only linked into its callers, and optimised there."""

    def finalize(self) -> None:
        """What it calls is linked in by the kernel, and so only once."""
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        def callees(library: Any) -> list[Any]:
            return list(library._linking_libraries) if isinstance(library, _InnerLibrary) else []

        graph, unseen = {}, [self]
        while unseen:
            if (library := unseen.pop()) not in graph:
                graph[library] = callees(library)
                unseen += graph[library]
        # The linker drops a function that nothing calls yet, so callers go first.
        own, *others = map(
            codegen.JITCodeLibrary._get_module_for_linking,
            reversed([*TopologicalSorter(graph).static_order()]),
        )
        module = own.clone()
        for other in others:
            module.link_in(other, preserve=True)
        return module

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> "_InnerLibrary":
        return self

    def set_env(self, name: str, environment: object) -> None:
        """There is no machine code to point at it."""


class InnerCompiler(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _InnerLibrary(target.codegen(), "inner"), *rest)


class _LeanLibrary(_InnerLibrary):
    def add_ir_module(self, module: Any) -> None:
        """Its loops are vectors already, and LLVM's copies of them would only slow compiling."""
        rules = ["llvm.loop.unroll.runtime.disable"], ["llvm.loop.isvectorized", ir.IntType(32)(1)]
        loop = module.add_metadata([module.add_metadata(rule) for rule in rules])
        loop.operands = (loop, *loop.operands)
        for function in module.functions:
            for block in function.blocks:
                block.terminator.set_metadata("llvm.loop", loop)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Only enough to make it small before it is copied into its callers."""
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())


def _choice(is_better: Any) -> Any:
    """`min` or `max` of two numbers. numba would compile a function for each pair of types."""

    def typed(typing: Any, a: Any, b: Any) -> Any:
        kind = typing.unify_types(a, b)

        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            first, second = (
                context.cast(builder, *each, kind) for each in zip(values, (a, b), strict=True)
            )
            compare = context.get_function(is_better, numba.boolean(kind, kind))
            return builder.select(compare(builder, (second, first)), second, first)

        return kind(a, b), emit

    return extending.intrinsic(typed)


_BUILT_IN = {id(min): _choice(operator.lt), id(max): _choice(operator.gt), id(int): np.int64}


class _LeanLower(lowering.Lower):  # type: ignore[misc]
    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        """numba first tries three forms for constant operands, which only powers have."""
        if operation is operator.pow:
            return super().lower_binop(result, expression, operation)
        signature, context = self.fndesc.calltypes[expression], self.context
        operands = self.fold_call_args(None, signature, [expression.lhs, expression.rhs], None, [])
        typing = LeanCompiler.typing(context.typing_context)
        function = typing.resolve_value_type(operation)
        emit = context.get_function(
            function, typing.resolve_function_type(function, signature.args, {})
        )
        return context.cast(
            self.builder, emit(self.builder, operands), signature.return_type, result
        )


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _LeanLowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "selfsim_lean_lowering"
    lowering_class = _LeanLower


class _RememberedTyping:
    """Types each operation once, and compiles no copy of a function for a constant argument."""

    def __init__(self, context: Any) -> None:
        self._context, self._resolve = (
            context,
            cache(partial(context.resolve_function_type, kws={})),
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_value_type(self, value: Any) -> Any:
        return self._context.resolve_value_type(_BUILT_IN.get(id(value), value))

    def resolve_function_type(self, function: Any, given: Any, keywords: Any) -> Any:
        if keywords:
            return self._context.resolve_function_type(function, given, keywords)
        if isinstance(function, numba.types.Dispatcher):
            given = map(numba.types.unliteral, given)
        return self._resolve(function, tuple(given))


_NEEDLESS = {
    *("WithLifting", "InlineClosureLikes", "MakeFunctionToJitFunction", "InlineInlinables"),
    *("InlineOverloads", "FindLiterallyCalls", "LiteralUnroll", "RewriteDynamicRaises"),
    *("LiteralPropagationSubPipelinePass", "NopythonRewrites"),
    *("NoPythonSupportedFeatureValidation", "IRLegalization", "AnnotateTypes"),
}


class LeanCompiler(compiler.Compiler):  # type: ignore[misc]
    """An `InnerCompiler` without the passes that serve arrays, closures and `with`."""

    typing = staticmethod(cache(_RememberedTyping))

    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(self.typing(typing), target, _LeanLibrary(target.codegen(), "lean"), *rest)

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_LeanLowering if kind is typed_passes.NativeLowering else kind, description)
            for kind, description in pipeline.passes
            if kind.__name__ not in _NEEDLESS
        ]
        pipeline.finalize()
        return [pipeline]


class KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        """Compiling makes millions of objects, and looking for cycles in them takes a second."""
        collects = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collects:
                gc.enable()


class _LeanKernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """One round of passes and not two, and none that makes vectors."""
        builder = self._codegen._pass_builder(loop_vectorize=False, slp_vectorize=False)
        builder.getModulePassManager().run(self._final_module, builder)


class LeanKernelCompiler(KernelCompiler):
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = _LeanKernelLibrary(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


@cache
def _digest(file: str) -> str:
    """Of all that a kernel in this file can hold: that file, this package and the spec."""
    if file:
        return f"{zlib.crc32(Path(file).read_bytes(), int(_digest(''), 16)):08x}"
    folders = _PACKAGE, Path(selfsim_spec.__file__).parent
    sources = sorted(path for folder in folders for path in folder.rglob("*.py"))
    return f"{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}"


def _folders() -> list[Path]:
    """Where machine code is looked for. It is kept in the first that can be written."""
    own = f"selfsim-{zlib.crc32(bytes(_PACKAGE)):08x}"
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, own)]
    return [_PACKAGE / "__pycache__", Path(user_cache_dir("numba", appauthor=False), own)]


@cache
def _announce_compiling() -> Path | None:
    """Say once why this run pauses. Returns the folder that will keep the result, if any."""
    say = logging.getLogger("selfsim").warning
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            say("selfsim is compiling for this processor. Later runs reuse the result.")
            return folder
    say("selfsim is compiling. To keep the result, set NUMBA_CACHE_DIR to a folder you can write.")
    return None


class _DiskCache:
    """One file for each kernel, signature and processor. It ends in a checksum of the rest."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._stem = f"{function.__module__}.{function.__name__}"
        self.cache_path = str(_folders()[0])

    def _name(self, signature: Any, processor: Any) -> str:
        function, config = self._function, numba.config
        held = serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        tools = sys.version, numba.__version__, config.BOUNDSCHECK, processor.magic_tuple()
        key = repr((function.__code__.co_firstlineno, held, signature, tools)).encode()
        source = _digest(function.__code__.co_filename)
        return f"{self._stem}-{source}-{sha256(key).hexdigest()[:16]}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        name = self._name(signature, context.codegen())
        for folder in _folders():
            with suppress(OSError):
                content = (folder / name).read_bytes()
                if sha256(content[:-32]).digest() == content[-32:]:
                    return compiler.CompileResult._rebuild(context, *pickle.loads(content))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        folder, name = _announce_compiling(), self._name(signature, result.codegen)
        if folder is None or result.library.has_dynamic_globals:
            return
        content, unfinished = serialize.dumps(result._reduce()), folder / f"{name}.{os.getpid()}"
        with suppress(OSError):  # a full disk only costs the next run its time
            for other in folder.glob(f"{self._stem}-*"):
                if not other.name.startswith(name.rpartition("-")[0]):  # of older sources
                    other.unlink()
            unfinished.write_bytes(content + sha256(content).digest())
            unfinished.replace(folder / name)


def cache_on_disk(dispatcher: Any) -> Any:
    dispatcher._cache = _DiskCache(dispatcher.py_func)
    return dispatcher
