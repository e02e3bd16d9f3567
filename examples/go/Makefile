# The rules are in gaugebox.mk, which `gaugebox new --update` replaces. Add your own below.
NAME = logcount
include gaugebox.mk
