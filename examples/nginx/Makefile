# `make` builds the plugin, and `make test` runs its tests.
NAME = nginx
include ../js/gaugebox.mk
