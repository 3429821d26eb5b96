import random

import pytest

from btd_site.core.collation import get_sort_key
from btd_site.core.models import User
from btd_site.core.services.colleagues import get_colleagues
from itembank.models import Bank
from itembank.services.search_index import EncodedColumn
from scoring.models import Pupil, SchoolClass

SORTED_NAMES = [
    *("Æsa", "Åsa", "de Vries", "Đorđe", "Émile", "Eve", "Lucy", "Łukasz", "Luna", "Øyvind"),
    *("Şule", "Tom", "Zoë", "Борис", "Вера", "Глеб"),
]
SHUFFLED_NAMES = random.Random(1).sample(SORTED_NAMES, len(SORTED_NAMES))


def test_sort_key_ignores_case_and_diacritics():
    assert sorted(SHUFFLED_NAMES, key=get_sort_key) == SORTED_NAMES


def test_topics_sort_alphabetically():
    assert EncodedColumn.from_cells(SHUFFLED_NAMES).values == SORTED_NAMES


@pytest.mark.parametrize("model", [Pupil, SchoolClass, Bank])
def test_rows_sort_alphabetically(owner, model):
    for name in SHUFFLED_NAMES:
        model.objects.create(workspace=owner.workspace, name=name)
    assert [row.name for row in model.filter_visible(owner)] == SORTED_NAMES


def test_class_list_page_sorts_alphabetically(owner, authenticated_client):
    for name in SHUFFLED_NAMES:
        owner.workspace.classes.create(name=name)
    assert [
        row.name for row in authenticated_client.get("/classes/").context["classes"]
    ] == SORTED_NAMES


def test_colleagues_sort_alphabetically(owner):
    for index, name in enumerate(SHUFFLED_NAMES):
        User.objects.create(workspace=owner.workspace, username=f"user{index}", first_name=name)
    assert [user.first_name for user in get_colleagues(owner) if user != owner] == SORTED_NAMES
