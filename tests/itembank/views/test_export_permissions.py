from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.test import Client
from django.urls import reverse

from btd_site.api.models import Token
from btd_site.core.files import UserFile
from btd_site.core.models import Job, StoredFile
from btd_site.core.services.colleagues import change_role


@pytest.fixture
def designer(make_user, owner):
    return make_user("designer", owner.workspace, "designer")


@pytest.fixture
def designer_client(designer):
    client = Client(headers={"Authorization": f"Bearer {Token.issue_secret(designer, 'tests')}"})
    client.force_login(designer)
    return client


def test_only_designer_exports_bank(designer_client, designer, owner, bank):
    export_url = reverse("bank-export", args=[bank.pk])
    api_url = f"/api/banks/{bank.pk}/export/"
    urls = [export_url, f"{api_url}?format=bank", f"{api_url}left-out/?format=csv"]
    assert [designer_client.get(url).status_code for url in urls] == [200] * 3
    assert export_url in designer_client.get(bank.get_absolute_url()).text
    change_role(owner, designer, "teacher")
    assert [designer_client.get(url).status_code for url in urls] == [403] * 3
    assert designer_client.post(export_url, {"format": "csv"}).status_code == 403
    assert export_url not in designer_client.get(bank.get_absolute_url()).text


@pytest.mark.parametrize("is_finished", [True, False])
def test_export_job_gives_demoted_designer_no_file(
    designer_client, designer, owner, bank, run_jobs, monkeypatch, is_finished
):
    monkeypatch.setattr("itembank.views.exports.MAX_SYNC_ITEMS", 0)
    designer_client.post(reverse("bank-export", args=[bank.pk]), {"format": "csv"})
    if is_finished:
        run_jobs()
        assert designer_client.get(Job.objects.get().result_url).status_code == 200
    change_role(owner, designer, "teacher")
    run_jobs()
    if is_finished:
        assert designer_client.get(Job.objects.get().result_url).status_code == 404
    else:
        assert (Job.objects.get().state, StoredFile.objects.count()) == ("failed", 0)


def test_api_omits_keys_from_teachers_items(designer_client, designer, owner, bank):
    designer_item = designer_client.get("/api/items/").json()["results"][0]
    assert designer_item["answers"] == ["1"]
    change_role(owner, designer, "teacher")
    teacher_item = designer_client.get("/api/items/").json()["results"][0]
    omitted_fields = designer_item.keys() - teacher_item.keys()
    assert omitted_fields == {"answers", "tolerance", "guide", "revision"}
    assert designer_client.get(f"/api/items/{teacher_item['id']}/").json() == teacher_item


def test_migration_restricts_exports_stored_by_teachers(bank, make_user):
    teacher = make_user("teacher", bank.workspace, "teacher")
    for name in ("Sums.btdbank", "7B.csv"):
        StoredFile.store_file(teacher, UserFile(name, b""))
    migration = import_module("btd_site.core.migrations.0002_storedfile_designers_only")
    migration.restrict_existing_exports(apps, connection.schema_editor())
    assert [file.name for file in StoredFile.filter_visible(teacher)] == ["7B.csv"]
