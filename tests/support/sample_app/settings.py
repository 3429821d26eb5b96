"""The production settings plus the sample tasks, for worker subprocesses."""

from btd_site.settings import *  # noqa: F403
from btd_site.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.support.sample_app"]
