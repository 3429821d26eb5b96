from django import forms

from design.printing.printable import MAX_INSTRUCTIONS_LENGTH, MAX_SCHOOL_LENGTH, PaperSize


class LayoutForm(forms.Form):
    """Its inputs are written out in panel.html, which pages include with only a booklet."""

    paper = forms.TypedChoiceField(
        choices=[(paper.value, paper.value) for paper in PaperSize],
        coerce=PaperSize,
        empty_value=PaperSize.A4,
        required=False,
    )
    write_in = forms.BooleanField(required=False)
    columns = forms.IntegerField(min_value=1, max_value=2, required=False)
    large_print = forms.BooleanField(required=False)
    saddle_stitch = forms.BooleanField(required=False)
    school = forms.CharField(max_length=MAX_SCHOOL_LENGTH, required=False)
    instructions = forms.CharField(required=False)

    def clean_columns(self) -> int:
        return self.cleaned_data["columns"] or 1

    def clean_instructions(self) -> str:
        # A browser counts a line break as one character, and sends two.
        text = self.cleaned_data["instructions"].replace("\r\n", "\n")
        return str(forms.CharField(max_length=MAX_INSTRUCTIONS_LENGTH, required=False).clean(text))
