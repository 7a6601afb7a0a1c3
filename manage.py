#!/usr/bin/env python
"""Django's own commands. Like `cacb`, it first creates and migrates CACB_HOME."""

import sys

from django.core.management import execute_from_command_line

from cacb_site import bootstrap
from verifier.engine.errors import UserError

# These look at or change the schema themselves, so it must be left as they find it.
SCHEMA_COMMANDS = {"makemigrations", "migrate", "showmigrations", "sqlmigrate", "check"}

if __name__ == "__main__":
    try:
        bootstrap.start(migrate=SCHEMA_COMMANDS.isdisjoint(sys.argv[1:2]))
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    execute_from_command_line()
