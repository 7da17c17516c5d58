"""Plain output, for the commands that need no drawing."""

import json
import sys

from audition.present.escape import plain


def say(*lines: str) -> None:
    for line in lines:
        print(plain(line), flush=True)


def warn(*lines: str) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr, flush=True)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2), flush=True)
