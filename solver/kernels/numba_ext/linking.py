"""Makes Numba compile about twice as fast, in a process that does nothing else.

Numba optimises every function and turns it into machine code, and then does both again inside each
caller. Most functions are only ever called by others, so here both wait until a function is run.
"""

from typing import Any

from numba.core import codegen, registry
from numba.core.runtime import rtsys


class _Deferred(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Numba takes it for finished once its callees are linked in."""

    is_built = True  # as one from the cache is

    def finalize(self) -> None:
        self.is_built = False
        super().finalize()

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if not (self.is_built or any(each.name == name for each in self.get_defined_functions())):
            return 0
        self._build()
        return int(super().get_pointer_to_function(name))

    def serialize_using_object_code(self) -> Any:
        self._ensure_finalized()
        self._build()
        return super().serialize_using_object_code()

    def _build(self) -> None:
        if not self.is_built:
            self.is_built, self._shared_module = True, None
            super()._optimize_final_module()
            super()._finalize_final_module()

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        if self.is_built:
            super()._finalize_final_module()
        self._finalized = True


def defer_machine_code() -> None:
    """Call it before anything is compiled. It changes how all Numba code in the process is."""
    context = registry.cpu_target.target_context
    context.refresh()
    rtsys.initialize(context)  # The allocator is found by its name, and so must be built at once.
    generator: Any = context.codegen()
    set_environment = generator.set_env

    def set_if_built(name: str, environment: Any) -> None:
        if generator._engine.get_global_value_address(name):
            set_environment(name, environment)

    generator._library_class, generator.set_env = _Deferred, set_if_built
