"""The rules of docs/architecture.md that import-linter does not check."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import grimp
import pytest
from typer.main import get_command

import aocones
from aocones.cli.app import app

SOURCE = Path(aocones.__file__).parent
PACKAGES = sorted(".".join(path.relative_to(SOURCE.parent).parts[:-1]) for path in SOURCE.glob("*/**/__init__.py"))
FUNCTIONS = {
    **{
        name: f"{name}_study"
        for name in ("demo", "stitch", "count", "run", "map", "compare", "review", "report", "export")
    },
    **{"metrics": "measure_study", "evaluate": "evaluate_study", "simulate": "simulate_study", "train": "train_model"},
    **{"diagnose train": "train_classifier", "diagnose evaluate": "evaluate_classifier"},
    "diagnose predict": "predict_diagnosis",
}


def commands():
    top = dict(get_command(app).commands)
    return {f"diagnose {name}": each for name, each in top.pop("diagnose").commands.items()} | top


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("aocones", cache_dir=None)


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_states_its_contract_and_others_import_only_what_it_lists(package, graph):
    module = importlib.import_module(package)
    assert "\n\n" in module.__doc__
    for child in graph.find_children(package):
        inside = {child} | graph.find_descendants(child)
        users = {user for each in inside for user in graph.find_modules_that_directly_import(each)}
        outsiders = {user for user in users if not f"{user}.".startswith(f"{package}.")}
        assert child.rpartition(".")[2] in module.__all__ or not outsiders, (child, outsiders)


@pytest.mark.parametrize("command", commands())
def test_a_commands_options_are_the_keywords_of_its_function_with_the_same_defaults(command):
    keywords = inspect.signature(getattr(aocones, FUNCTIONS[command])).parameters
    options = {each.name: each for each in commands()[command].params}
    assert options.keys() == keywords.keys() - {"progress"}
    for name, option in options.items():
        if keywords[name].default is not inspect.Parameter.empty:
            assert str(option.default) == str(keywords[name].default), name


@pytest.mark.parametrize("name", aocones.__all__)
def test_a_public_name_documents_its_parameters_result_and_errors(name):
    public = getattr(aocones, name)
    assert public.__doc__
    assert not public.__doc__.startswith(f"{name}(")
    if inspect.isfunction(public):
        described = public.__doc__.partition("Args:")[2].partition("Returns:")[0]
        assert [
            each for each in inspect.signature(public).parameters if not re.search(rf"\b{each}[:,]", described)
        ] == []
        assert "Returns:" in public.__doc__
        assert "Raises:" in public.__doc__


def test_the_librarys_messages_name_no_flag_and_only_keywords_that_exist():
    keywords = {each.name for command in commands().values() for each in command.params}
    for path in set(SOURCE.rglob("*.py")) - set(SOURCE.glob("cli/*")):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in set(ast.walk(tree)) - docstrings:
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                assert not re.search(r"(?<![\w-])--[a-z]", node.value), (path, node.value)
                assert set(re.findall(r"`([a-z_]+)[`=]", node.value)) <= keywords, (path, node.value)
