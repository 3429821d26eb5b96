from django.urls import reverse

from design.models import Booklet
from scoring.models import Pupil, Return, SchoolClass, Sitting


def test_demonstration_loads_booklets_and_returns_idempotently(authenticated_client):
    for _click in range(2):
        authenticated_client.post(reverse("load-demonstration"))
        counts = [model.objects.count() for model in (Booklet, Sitting, Pupil, Return)]
        assert counts == [2, 2, 28, 56]
    school_class = SchoolClass.objects.get()
    assert "Simulated" in school_class.name
    assert str(school_class.pupils.first()) == "Pupil 01"
    growth = authenticated_client.get(reverse("class-growth", args=[school_class.pk])).text
    assert "The class has really gained" in growth
    assert "Provisional" in growth


def test_calibration_from_simulated_returns_cannot_be_adopted(authenticated_client, run_jobs):
    authenticated_client.post(reverse("load-demonstration"))
    sitting = Sitting.objects.first()
    improve = reverse("booklet-improve", args=[sitting.booklet_id])
    report = authenticated_client.post(improve, {"sittings": [sitting.pk]}).url
    run_jobs()
    assert "Adopt the difficulties" not in authenticated_client.get(report).text
    adopt = reverse("calibration-adopt", args=[sitting.booklet.bank.runs.get().pk])
    assert "Simulated answers cannot" in authenticated_client.post(adopt, follow=True).text
    assert set(sitting.booklet.bank.calibrations.values_list("provenance")) == {("guessed",)}
