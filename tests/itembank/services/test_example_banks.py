from functools import partial
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from btd_site.demo import bank as demonstration
from itembank.services import example_banks
from itembank.services.banks import update_bank

LOADERS = {
    "Mathematics (demonstration)": demonstration.load_demonstration_bank,
    "Samejima's figural subtest": partial(example_banks.add_example_bank, name="figural"),
}
pytestmark = pytest.mark.parametrize(("name", "load_example"), LOADERS.items())


def test_example_lookup_is_language_independent(owner, monkeypatch, name, load_example):
    bank = load_example(owner)
    assert bank.name == name
    monkeypatch.setattr(demonstration, "_", str.upper)
    monkeypatch.setitem(example_banks.EXAMPLE_TITLES, "figural", name.upper())
    assert load_example(owner) == bank == owner.workspace.banks.get()


def test_a_users_bank_of_the_same_name_is_not_the_example(owner, name, load_example):
    user_bank = owner.workspace.banks.create(name=name)
    assert load_example(owner) != user_bank
    assert not user_bank.items.exists()


def test_only_renaming_an_example_lets_it_be_loaded_again(owner, name, load_example):
    bank = load_example(owner)
    update_bank(owner, bank, name=name, origin=5)
    assert load_example(owner) == bank
    update_bank(owner, bank, name="Year 7")
    assert load_example(owner) != bank


def test_the_migration_keys_one_bank_per_workspace(owner, make_user, name, load_example):
    users = [owner, make_user("other")]
    expected_banks = [user.workspace.banks.create(name=name) for user in users]
    duplicate = owner.workspace.banks.create(name=name)
    migration = import_module("itembank.migrations.0005_bank_example_key")
    migration.set_example_keys(apps, SimpleNamespace(connection=connection))
    assert [load_example(user) for user in users] == expected_banks
    duplicate.refresh_from_db()
    assert duplicate.example_key == ""
