"""Benchmarks of whole requests, with middleware, under the production settings on SQLite."""

import django

from btd_site.commands.site import raise_gc_threshold

raise_gc_threshold()  # as btd serve does
django.setup()
