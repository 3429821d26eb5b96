from typing import override

from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.utils.translation import gettext

from btd_site.core.collation import COLLATION, compare_names
from btd_site.core.i18n import set_translator


class CoreConfig(AppConfig):
    name = "btd_site.core"

    @override
    def ready(self) -> None:
        set_translator(gettext)
        connection_created.connect(configure_connection)


def configure_connection(connection: BaseDatabaseWrapper, **_signal: object) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_collation(COLLATION, compare_names)
