"""Nothing changes TensorFlow or Keras but the rows of samebits/patches/table.py.

One check reads the source for code that could change a foreign object. The other looks through the
loaded libraries for functions of ours.
"""

import ast
import functools
import json

import pytest

from processes import ROOT, forked_python
from samebits import patches
from samebits.patches import LIBRARIES, Patch, Target

SOURCES = {
    str(path.relative_to(ROOT / "python")): ast.parse(path.read_text())
    for path in (ROOT / "python").rglob("*.py")
}
APPLIER = "samebits/patches/applying.py"
SETTERS = {"setattr", "delattr", "__setattr__", "__delattr__"}
DICT_CHANGERS = {"update", "pop", "popitem", "setdefault", "clear", "__setitem__", "__delitem__"}
# A file that imports one of these and none of LIBRARIES edits models of another format.
OTHER_FORMATS = ("ai_edge_litert", "onnx", "onnxruntime")
# The writes to other objects that are no patches, as the attribute's name or the whole write.
HARMLESS = {
    "a setting of ctypes, weakref, NumPy or rich": "argtypes restype atexit state width",
    "a field of a protocol buffer": (
        "b s jit_compile opt_level do_constant_folding do_common_subexpression_elimination"
    ),
    "a layer's public setting": "dtype_policy",
    "the script that the audit runs": (
        "argv __file__ __loader__ __package__ __spec__ sys.modules['__main__']"
    ),
    "a function or object that samebits has just made": (
        "__module__ __qualname__ autograph_info__"
    ),
}
# The writes that are harmless in one file only.
HARMLESS_IN_FILE = {
    # This file wraps `random` and `numpy.random`.
    "samebits/audit/watching/causes.py": {"setattr(module, name, replacement)"},
    # This file watches the import system.
    "samebits/importing.py": {
        "object.__setattr__(self, '__class__', plain)",
        "object.__setattr__(self, name, value)",
        "spec.__class__",
        "spec.loader.exec_module",
    },
    # This file gives the script's callbacks their saved values back.
    "samebits/resume/callback.py": {"vars(self._other_callbacks[name]).update"},
}


@functools.cache
def own_attributes():
    """The names of the fields and module variables that samebits defines."""
    names = set()
    for tree in SOURCES.values():
        bodies = [tree, *(node for node in ast.walk(tree) if isinstance(node, ast.ClassDef))]
        for statement in (statement for holder in bodies for statement in holder.body):
            if isinstance(statement, ast.AnnAssign):
                names.add(ast.unparse(statement.target))
        names |= {node.attr for node in writes_to_self(tree)}
    return names


def writes_to_self(tree):
    """The targets `self.NAME` in methods, which are of samebits's own objects."""
    for holder in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
        for node in ast.walk(holder):
            if is_attribute_write(node) and ast.unparse(node.value) == "self":
                yield node


def is_attribute_write(node):
    return isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)


def is_namespace(node):
    """Whether it is `vars(x)` or `x.__dict__`."""
    is_vars = isinstance(node, ast.Call) and ast.unparse(node.func) == "vars"
    return is_vars or (isinstance(node, ast.Attribute) and node.attr == "__dict__")


def imported_names(tree, libraries):
    """The names that a file binds by importing from those libraries."""
    names = set()
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if (getattr(node, "module", None) or alias.name).split(".")[0] in libraries:
                names.add(alias.asname or alias.name.split(".")[0])
    return names


def suspect_writes(tree, own):
    """Yield the text of each write that may be to an object which is not samebits's."""
    to_self, foreign = set(writes_to_self(tree)), imported_names(tree, LIBRARIES)
    for node in ast.walk(tree):
        if is_attribute_write(node) and node not in to_self:
            text = ast.unparse(node)
            is_in_library = text.split(".")[0] in foreign or text.startswith("sys.modules[")
            if is_in_library or node.attr not in own:
                yield text
        elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            if is_namespace(node.value) or ast.unparse(node.value) == "sys.modules":
                yield ast.unparse(node)
        elif isinstance(node, ast.Call):
            name = ast.unparse(node.func).rpartition(".")[2]
            if name in SETTERS or (
                name in DICT_CHANGERS and is_namespace(getattr(node.func, "value", None))
            ):
                yield ast.unparse(node.func if name in DICT_CHANGERS else node)


def patches_in(file, tree, own):
    if imported_names(tree, OTHER_FORMATS) and not imported_names(tree, LIBRARIES):
        return []
    harmless = {name for names in HARMLESS.values() for name in names.split()}
    allowed = harmless | HARMLESS_IN_FILE.get(file, set())
    return [write for write in suspect_writes(tree, own | harmless) if write not in allowed]


def test_only_the_applier_writes_to_foreign_objects():
    own = own_attributes()
    found = {file: patches_in(file, tree, own) for file, tree in SOURCES.items()}
    assert found.pop(APPLIER) != []
    assert {file: writes for file, writes in found.items() if writes} == {}


@pytest.mark.parametrize(
    "planted",
    [
        "import tensorflow as tf\ntf.matmul = ours",
        "from keras import Model\nModel.steps = ours",
        "sys.modules['keras'].Model.steps = ours",
        "sys.modules['keras.src.random'] = ours",
        "def wrap(self):\n    self._function_cache = ours",
        "class Ours:\n    def begin(self):\n        self.model._initial_epoch = 3",
        "del iterator._enumerate_iterator",
        "setattr(module, name, ours)",
        "model.fit = ours",
        "vars(optimizer)['build'] = ours",
        "model.__dict__.update(train_step=ours)",
    ],
)
def test_a_planted_patch_is_found_in_the_source(planted):
    assert len(patches_in("planted.py", ast.parse(planted), own_attributes())) == 1


SEARCH = """
import json, pathlib, sys, types
import keras, tf_keras, samebits, samebits.resume
from samebits import patches
from samebits.audit.watching.main import Watch

folder = pathlib.Path(sys.argv[1])
plan = {"receipt": None, "logs_ops": False, "wanted_call": "", "most_steps": None}
(folder / "plan.json").write_text(json.dumps(plan))
watch = Watch(folder)
watch.start_audit = lambda tensorflow: None
watch.install()
# This is the planted patch.
keras.Model.summary = samebits.messages.leave_contract

modules = [m for name, m in list(sys.modules.items()) if name.split(".")[0] in patches.LIBRARIES]
members = (value for module in modules for value in vars(module).values())
holders = {*modules, *(value for value in members if issubclass(type(value), type))}
listed = {each.replacement for each in patches.applied}
found = [
    (f"{holder.__name__}.{name}", value in listed)
    for holder in holders
    for name, value in vars(holder).items()
    if type(value) is types.FunctionType
    and value.__code__.co_filename.startswith(tuple(samebits.__path__))
]
print(json.dumps({
    "listed": sum(is_listed for _, is_listed in found),
    "unlisted": [name for name, is_listed in found if not is_listed],
    "applied": [each.target for each in patches.applied],
}))
"""


def test_our_functions_in_the_libraries_are_the_tables_and_a_planted_one(tmp_path):
    found = json.loads(forked_python("-c", SEARCH, tmp_path).stdout)
    assert found["unlisted"] == ["Model.summary"]
    assert found["listed"] > 70
    applied = {Target(*each) for each in found["applied"]}
    in_table = {target for patch in Patch for target in patch.row.targets}
    assert {target for target in applied if target.library in LIBRARIES} <= in_table


def test_every_row_is_used():
    used = {
        node.attr
        for tree in SOURCES.values()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "Patch"
    }
    assert used == {patch.name for patch in Patch}


def test_the_applier_refuses_what_the_table_does_not_list():
    with pytest.raises(ValueError, match="must be a row"):
        patches.wrap_in_other_library(Target("keras", "Model.summary"), lambda f: f, "no risk")
    with pytest.raises(ValueError, match="does not list stop_training"):
        patches.assign(Patch.START_AT_SAVED_EPOCH, object(), "stop_training", True)
