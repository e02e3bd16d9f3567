//! Tests of a watch on ordinary directories. Those on real cgroups are end to end.
