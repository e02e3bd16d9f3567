# `make` builds the plugin, and `make test` runs its tests.
NAME = logcount
include gaugebox.mk
