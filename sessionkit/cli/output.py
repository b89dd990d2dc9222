"""Printing a command's result."""

import json
from argparse import Namespace
from collections.abc import Mapping
from typing import Any


def emit(args: Namespace, data: Mapping[str, Any], text: str) -> None:
    print(json.dumps({"format": 1, **data}) if args.format == "json" else text)
