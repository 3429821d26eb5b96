"""The base serializer and fields of the API."""

import math
from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework import serializers

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.models import WorkspaceScopedModel

MAX_INTEGER = 2**31 - 1


class StrictSerializer(serializers.Serializer[Any]):
    """Rejects unknown fields, since a misspelt one would silently change the result."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            message = _("Unknown field. The valid fields are: {}.").format(", ".join(self.fields))
            raise serializers.ValidationError({ascii(name)[1:-1]: [message] for name in unknown})
        return super().to_internal_value(data)

    def validate_data(self) -> dict[str, Any]:
        self.is_valid(raise_exception=True)
        return dict(self.validated_data)


class FiniteField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        number = super().to_internal_value(data)
        if not math.isfinite(number):
            self.fail("invalid")
        return number


class NaturalField(serializers.IntegerField):
    """A non-negative 32-bit integer: a count, a position or an id."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"min_value": 0, "max_value": MAX_INTEGER, **options})


class StringsField(serializers.ListField):
    def __init__(self, **options: Any) -> None:
        super().__init__(child=serializers.CharField(), **{"max_length": 1000, **options})

    def to_internal_value(self, data: Any) -> Any:
        return tuple(super().to_internal_value(data))


class RowIdField(serializers.PrimaryKeyRelatedField[Any]):
    """A primary key of `model`. A row that the user may not see is reported as missing."""

    def __init__(self, model: type[WorkspaceScopedModel], **options: Any) -> None:
        super().__init__(queryset=model._default_manager.none(), **options)
        self.model = model

    def get_queryset(self) -> QuerySet[Any]:
        return self.model.filter_visible(self.context["request"].user)

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(NaturalField().run_validation(data))


class UserFileField(serializers.FileField):
    def to_internal_value(self, data: Any) -> Any:
        upload = super().to_internal_value(data)
        try:
            return UserFile.from_upload(upload.name or "", upload.size, upload)
        except InputError as error:
            raise serializers.ValidationError(str(error)) from None


class EnumField(serializers.ChoiceField):
    """One of `members`: an enumeration, or a list of some of its members."""

    def __init__(self, members: Any, **options: Any) -> None:
        self.members = {member.value: member for member in members}
        super().__init__(list(self.members), **options)

    def to_internal_value(self, data: Any) -> Any:
        return self.members[super().to_internal_value(data)]
