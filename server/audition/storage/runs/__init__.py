"""The kept run. `v2` is what is written; `v1` is read and migrated."""
