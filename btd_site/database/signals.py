from django.dispatch import Signal

# Sent before a backup replaces the current database. `using` is the alias of its migrated copy.
pre_restore = Signal()
