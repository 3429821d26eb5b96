from datetime import date

from django.urls import reverse
from playwright.sync_api import expect

from scoring.models import Sitting
from scoring.services.classes import create_class


def test_moodle_grades_ask_about_random_questions(
    page, live_server, owner, fixed_booklet, check_page
):
    sitting = Sitting.objects.create(
        school_class=create_class(owner, "7B"), booklet=fixed_booklet, date=date(2026, 1, 15)
    )
    marks = ["1,00"] * 12 + ["0,00"] * 8
    rows = [
        ["Apellido(s)", "Nombre", "Estado", "Calificación/20,00"]
        + [f"P. {number} /1,00" for number in range(1, 21)],
        ["Prueba", "Ana", "Finalizado", "12,00", *marks],
        ["Ejemplo", "Luis", "En curso", "-", *marks],
        ["Promedio general", "", "", "12,00", *marks],
    ]
    data = "\n".join(map(";".join, rows)).encode()
    page.goto(live_server.url + reverse("sitting-upload", args=[sitting.pk]))
    page.set_input_files("[type=file]", {"name": "a.csv", "mimeType": "text/csv", "buffer": data})
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("Not read as pupils: Promedio general.")).to_be_visible()
    check_page(page, "upload-moodle-grades")
    page.get_by_label("Every pupil had the booklet's questions").check()
    page.get_by_role("button", name="Save these returns").click()
    expect(page.get_by_text("Returns saved: 1.")).to_be_visible()
    assert list(sitting.returns.values_list("pupil__name", "score")) == [("Ana Prueba", 12)]
