"""import-linter sees imports. Reverse relations are the other way into the apps above itembank."""

import ast
import re
from pathlib import Path

from django.apps import apps
from django.template.base import Lexer, TokenType

ROOT = Path(__file__).parents[2]


def get_reverse_relation_names():
    return {
        name
        for model in apps.get_app_config("itembank").get_models()
        for relation in model._meta.related_objects
        if relation.related_model._meta.app_label != "itembank"
        for name in (relation.name, relation.accessor_name)
    }


def find_python_names(source):
    """Yield each part of the attributes, keywords and strings that could be field lookups."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(attr=name) | ast.keyword(arg=str(name)) | ast.Constant(str(name)):
                yield from name.removeprefix("-").split("__")


def find_template_names(source):
    for token in Lexer(source).tokenize():
        if token.token_type in (TokenType.VAR, TokenType.BLOCK):
            yield from re.findall(r"\.(\w+)", token.contents)


def test_the_scanners_find_each_form_of_access():
    source = 'a.booklets; f(versions__uses=None); g("versions__trial_uses__isnull", "-designs")'
    names = {*find_python_names(source), *find_template_names("{% if bank.levels.all %}")}
    assert names & get_reverse_relation_names() >= {
        "booklets",
        "uses",
        "trial_uses",
        "designs",
        "levels",
    }


def test_itembank_follows_no_relation_that_a_higher_app_declares():
    forbidden_names = get_reverse_relation_names()
    scanners = {
        "itembank/**/*.py": find_python_names,
        "templates/itembank/**/*.html": find_template_names,
    }
    violations = []
    for pattern, find_names in scanners.items():
        paths = list(ROOT.glob(pattern))
        assert paths
        violations += [
            f"{path.relative_to(ROOT)}: {name}"
            for path in paths
            for name in forbidden_names.intersection(find_names(path.read_text()))
        ]
    assert violations == []
