# The helper and its rules are those of the Go starter.
NAME = redis
include ../go/gaugebox.mk
