"""The kept run. Version 2 is written, and version 1 is migrated as it is read."""
