"""The kept run. Version 3 is written, and the earlier ones are migrated as they are read."""
