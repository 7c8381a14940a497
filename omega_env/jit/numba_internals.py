"""Every private name of numba that this package uses. Check here first when numba is upgraded.

Where one that `_Compiler` needs is missing, numba compiles in its own, slower way. Those of the
disk cache are looked up on use, and where one is missing the cache is lost, with one warning. The
rest are what numba's guide to extending it builds on.
"""

import contextlib
import functools
import gc
import math
import os
import pickle
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, codegen, compiler, targetconfig
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing import templates
from numba.extending import NativeValue, models, register_model, unbox

from omega_env._utils.files import write_atomically
from omega_env.jit import cache


class _HelperLibrary(codegen.JITCodeLibrary):
    """A helper runs only as part of a kernel, so it is optimised and emitted only there."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # numba still looks for each function's environment, which holds what `print` prints.
        module = self.create_ir_module(self.name)
        for found in self._final_module.global_variables:
            if "NumbaEnv" in found.name:
                variable = ir.GlobalVariable(module, cgutils.voidptr_t, found.name)
                variable.linkage, variable.initializer = "common", cgutils.voidptr_t(None)
        self.codegen._add_module(binding.parse_assembly(str(module)))
        self._finalized = True


class _Compiler(compiler.Compiler):
    """numba's compiler, less the work that it would repeat for every helper."""

    def define_pipelines(self) -> list[Any]:
        if self.state.flags.no_cpython_wrapper:
            name = self.state.func_id.func_qualname
            self.state.library = _HelperLibrary(self.state.targetctx.codegen(), name)
        # numba compiles a function again for each caller with other flags, so all show the same.
        flags = compiler.Flags()
        flags.nrt, flags.error_model = False, "numpy"
        [passes] = super().define_pipelines()
        passes.run = targetconfig.ConfigStack().enter(flags)(passes.run)
        return [passes]


def _has(kind: type, *names: str) -> bool:
    return all(hasattr(kind, name) for name in names)


OPTIONS: dict[str, Any] = {"error_model": "numpy"}
if _has(numba.core.cpu.CPUTargetOptions, "_nrt", "no_cfunc_wrapper"):
    # Without these two, compiled code only counts references and takes longer to compile.
    OPTIONS |= {"_nrt": False, "no_cfunc_wrapper": True}
    if _has(codegen.JITCodeLibrary, "_optimize_final_module", "_finalize_final_module") and _has(
        codegen.JITCPUCodegen, "_add_module"
    ):
        OPTIONS["pipeline_class"] = _Compiler


@functools.cache
def _warn_of_no_cache() -> None:
    warnings.warn(
        f"omega-env cannot keep compiled code with numba {numba.__version__}, so each process "
        "compiles it again; an older numba, or a newer omega-env, starts faster",
        RuntimeWarning,
        stacklevel=1,
    )


def _name(kind: Any) -> str:
    """numba's own name for a named tuple leaves out its fields."""
    if isinstance(kind, types.BaseNamedTuple):
        return f"{kind.instance_class}{kind.fields}{[_name(part) for part in kind]}"
    return str(kind)


class _KernelCache:
    """What a numba dispatcher asks of its cache."""

    cache_path = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _file(self, signature: Any) -> Path:
        return cache.cache_file(self._function, [_name(kind) for kind in signature])

    def compile(self, compile_or_load: Callable[[Any], Any], signature: Any) -> Any:
        """In place of the dispatcher's own method, which is `compile_or_load`."""
        # Every thread takes numba's lock before a file's, or two could wait for each other.
        with global_compiler_lock, _collector_paused(), contextlib.ExitStack() as stack:
            with contextlib.suppress(AttributeError, TypeError):  # of which loading warns
                if not os.path.exists(file := self._file(signature)):
                    stack.enter_context(cache.claimed(file))
            return compile_or_load(signature)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            path = self._file(signature)
            with contextlib.suppress(OSError):  # the folder may be read-only
                os.utime(path)
            parts = pickle.loads(path.read_bytes())
            return numba.core.compiler.CompileResult._rebuild(target_context, *parts)
        except (AttributeError, TypeError):
            _warn_of_no_cache()
        except (OSError, EOFError, pickle.UnpicklingError):
            pass  # there is no whole file
        cache.note_miss()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            # Code that reads a sliced or a large table holds its address, not a copy.
            if not compiled.library.has_dynamic_globals:
                path = self._file(signature)
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, numba.core.serialize.dumps(compiled._reduce()))
                cache.prune(path.parent)
        except (AttributeError, TypeError):
            _warn_of_no_cache()
        except OSError:
            pass  # with nowhere to write, each process compiles for itself

    def flush(self) -> None:
        """No stored code can be stale."""


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """It would walk all of numba's growing IR again and again, and find nothing to free."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def compile_with_cache(function: Callable[..., Any]) -> Any:
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    if numba.config.DISABLE_JIT:
        return function
    if not hasattr(dispatcher, "_cache"):
        _warn_of_no_cache()
    dispatcher._cache = _KernelCache(function)
    dispatcher.compile = functools.partial(dispatcher._cache.compile, dispatcher.compile)
    return dispatcher


class ArrayValue:
    """An array, while code is being generated."""

    def __init__(self, context: Any, builder: Any, numba_type: Any, value: Any) -> None:
        self.builder, self._layout = builder, numba_type.layout
        self._array = context.make_array(numba_type)(context, builder, value)
        self.shape = cgutils.unpack_tuple(builder, self._array.shape)
        self.size = self._array.nitems

    def pointer(self, *index: Any) -> Any:
        """To an item. A single index counts through the array's memory, whatever its shape."""
        if len(index) == 1:
            return self.builder.gep(self._array.data, index)
        strides = cgutils.unpack_tuple(self.builder, self._array.strides)
        return cgutils.get_item_pointer2(
            None, self.builder, self._array.data, self.shape, strides, self._layout, index
        )


@contextlib.contextmanager
def counting_loop(builder: Any, start: Any, stop: Any, step: int = 1) -> Iterator[Any]:
    """Code that is generated in here runs for each number of the range."""
    with cgutils.for_range_slice(builder, start, stop, stop.type(step)) as (number, _):
        yield number


def stack_slot(builder: Any, llvm_type: Any) -> Any:
    return cgutils.alloca_once(builder, llvm_type)


def array_at(
    context: Any, builder: Any, array_type: Any, pointer: Any, shape: list[Any], strides: list[Any]
) -> Any:
    array = context.make_array(array_type)(context, builder)
    item_size = context.get_abi_sizeof(context.get_data_type(array_type.dtype))
    context.populate_array(
        array,
        data=builder.bitcast(pointer, array.data.type),
        shape=shape,
        strides=strides,
        itemsize=item_size,
        meminfo=None,
    )
    return array._getvalue()


def stack_array(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, shape = signature.return_type, [one.literal_value for one in signature.args[1:]]
    item = context.get_data_type(array_type.dtype)
    strides = np.empty(shape, f"V{context.get_abi_sizeof(item)}").strides
    memory = cgutils.alloca_once(builder, item, size=math.prod(shape))
    memory.align = 64  # a cache line, for vectors
    words = ([*map(cgutils.intp_t, numbers)] for numbers in (shape, strides))
    return array_at(context, builder, array_type, memory, *words)


class RulesType(types.Record):
    """The type of one game's `rules` record, whose name selects that game's functions."""

    def __init__(self, game: str, stamp: str, dtype: np.dtype[Any]) -> None:
        plain = numba.from_dtype(dtype)
        fields = [(name, field._asdict()) for name, field in plain.fields.items()]
        super().__init__(fields, plain.size, plain.aligned)
        # The stamp makes an edit to the game miss the cache of every generic kernel.
        self.name = f"Rules_{game}_{stamp}"

    def can_convert_to(self, context: Any, other: Any) -> None:
        """numba would let a record pass for any other with the same fields."""

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        # numba's default is a per-process counter, which lets cached games share a symbol.
        return self.name, ()


class RulesRecord:
    """The constants of one configured game, passed to compiled code as a single pointer."""

    __slots__ = ("_memory", "_numba_type_", "address")

    def __init__(self, memory: np.ndarray[Any, Any], numba_type: RulesType) -> None:
        memory.flags.writeable = False
        self._memory = memory
        self._numba_type_ = numba_type
        self.address = memory.ctypes.data

    def __getattr__(self, name: str) -> Any:
        """A field, so that a game's `start` can call the helpers that its rules call."""
        if name.startswith("_") or name not in (self._memory.dtype.names or ()):
            raise AttributeError(f"the layout has no field {name!r}")
        field = self._memory[name]
        return field if field.ndim else field.item()

    @property
    def type_name(self) -> str:
        """Equal just for records that share their compiled code."""
        return str(self._numba_type_.name)


def unbox_address(numba_type: Any, holder: Any, c: Any) -> NativeValue:
    """Compiled code gets only the attribute `address`."""
    address = c.pyapi.object_getattr_string(holder, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(c.builder.bitcast(pointer, c.context.get_value_type(numba_type)))


register_model(RulesType)(models.RecordModel)
unbox(RulesType)(unbox_address)


def type_attributes(kind: type, resolve: Callable[[Any, str], Any]) -> None:
    """`resolve(numba_type, name)` gives the type of any attribute of this kind of type."""

    @templates.infer_getattr
    class Attributes(templates.AttributeTemplate):
        key, generic_resolve = kind, staticmethod(resolve)


def native_address(kernel: Any, parameters: tuple[Any, ...]) -> int:
    """Of the code behind the kernel's wrapper for Python. It is compiled or loaded if need be."""
    kernel.compile(parameters)
    compiled = kernel.overloads[parameters]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def call_address(
    context: Any, builder: Any, address: Any, parameters: tuple[Any, ...], arguments: list[Any]
) -> None:
    convention = context.call_conv
    kind = convention.get_function_type(types.void, parameters)
    callee = builder.bitcast(address, kind.as_pointer())
    status, _ = convention.call_function(builder, callee, types.void, parameters, arguments)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
