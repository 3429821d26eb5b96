import argparse

lazy from django.conf import settings

from btd_site.commands.site import use_database
from btd_site.core.exceptions import InputError
lazy from btd_site.core.models import User, order_by_name
lazy from btd_site.core.services.accounts import build_password_path, find_user
lazy from btd_site.database.schema import sync_secret_key


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reset", metavar="USER", help="print a link to choose a new password")
    parser.add_argument("--port", type=int, default=8000, help="as given to btd serve")


def run_command(arguments: argparse.Namespace) -> None:
    with use_database():
        if not arguments.reset:
            for user in User.objects.filter(is_active=True).order_by(order_by_name("username")):
                print(user.username, user.role, user.get_full_name(), sep="\t")
            return
        if not (account := find_user(arguments.reset)):
            message = f"There is no account {arguments.reset}. btd accounts lists them."
            raise InputError(message, code="unknown_user")
        sync_secret_key()
        site_url = settings.SITE_URL or f"http://127.0.0.1:{arguments.port}"
        print(site_url + build_password_path(account))
