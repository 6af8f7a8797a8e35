"""Runs code around the import of a module, without importing it any sooner."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

# Gets the empty module and the function that runs its body.
Wrapper = Callable[[ModuleType, Callable[[], None]], None]

_searching: set[tuple[int, str]] = set()


def wrapped_spec(
    finder: object, name: str, path: Sequence[str] | None, wrapper: Wrapper
) -> ModuleSpec | None:
    """Return what the other finders find, with `wrapper` around the module's body.

    Merely finding a module, as `importlib.util.find_spec` does, runs nothing.
    """
    search = id(finder), name
    if search in _searching:  # Another hook is asking all finders in turn, as this one does.
        return None
    _searching.add(search)
    try:
        others = [other for other in sys.meta_path if other is not finder]
        specs = (other.find_spec(name, path) for other in others if hasattr(other, "find_spec"))
        spec = next(filter(None, specs), None)
    finally:
        _searching.discard(search)
    if spec is None or spec.loader is None or not hasattr(spec.loader, "exec_module"):
        return spec
    execute = spec.loader.exec_module

    def exec_module(module: ModuleType) -> None:
        if module.__name__ == name:
            wrapper(module, lambda: execute(module))
        else:  # Some loaders serve many modules.
            execute(module)

    spec.loader.exec_module = exec_module  # type: ignore[method-assign]
    return spec


class _AfterImport:
    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self.name = name
        self.action = action
        self.done = False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name == self.name:
            return wrapped_spec(self, name, path, self.run)
        self.run_if_loaded()
        return None

    def run(self, module: ModuleType, execute: Callable[[], None]) -> None:
        self.done = True
        execute()
        self.action(module)

    def run_if_loaded(self) -> None:
        module = None if self.done else sys.modules.get(self.name)
        if module is not None and not getattr(module.__spec__, "_initializing", False):
            self.run(module, lambda: None)


def after_import(name: str, action: Callable[[ModuleType], None]) -> None:
    """Call `action` on a module now if it is loaded, or else as soon as it is.

    Keras imports TensorFlow from the middle of such a module. Its end cannot be wrapped any more,
    so the first import after that end serves.
    """
    finder = _AfterImport(name, action)
    finder.run_if_loaded()
    if not finder.done:
        sys.meta_path.insert(0, finder)
