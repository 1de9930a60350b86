"""The public API: what it offers, and how little of it a reader of the workflows has to learn."""

import ast
from importlib import import_module
from pathlib import Path

import smallfolk

PACKAGE = Path(smallfolk.__file__).parent


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("smallfolk"):
            yield from ((node.module, alias.name) for alias in node.names)


def test_each_public_name_is_the_one_that_type_checkers_see():
    declared = {name: module for module, name in imports(PACKAGE / "__init__.py")}
    assert sorted(declared) == sorted(smallfolk.__all__)
    for name, module in declared.items():
        assert getattr(smallfolk, name) is getattr(import_module(module), name)


def test_each_public_name_is_in_the_docs():
    index = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    assert [name for name in smallfolk.__all__ if f"`{name}`" not in index] == []


def test_the_workflows_import_no_more_names_than_they_did():
    """The aim is under 50. Lower the limit whenever a name goes."""
    names = {
        (module, name)
        for path in (PACKAGE / "workflows").glob("*/**/*.py")
        for module, name in imports(path)
        if not module.startswith("smallfolk.workflows")
    }
    assert len(names) <= 69, sorted(names)
