#!/usr/bin/env python3
"""Prints src/functions.txt from the MPI Forum's description of the API (pip install pympistandard)."""

import json
import re
from importlib.resources import files
from typing import Any

# Clock reads, address arithmetic and handle conversions pass straight through.
UNTRACED = re.compile(r"MPI_(Wtime|Wtick|Aint_.*|Abi_.*|.*_(c2f|f2c|toint|fromint|c2f08|f082c|f082f|f2f08))")


def line(function: dict[str, Any]) -> str:
    parameters = [p for p in function["parameters"] if "c_parameter" not in p["suppress"]]
    kinds = [p["kind"] for p in parameters]
    flags = {
        "L": any(kind.startswith("POLY") for kind in kinds),
        "B": "BUFFER" in kinds,
        "F": function["attributes"]["f08_expressible"] or function["attributes"]["f90_expressible"],
    }
    letters = "".join(letter for letter, holds in flags.items() if holds) or "-"
    return " ".join([function["name"], letters, *(p["name"] for p in parameters if not p["large_only"])])


def is_traced(function: dict[str, Any]) -> bool:
    attributes = function["attributes"]
    is_routine = attributes["c_expressible"] and not attributes["callback"] and not attributes["predefined_function"]
    return bool(is_routine) and not UNTRACED.fullmatch(function["name"])


def main() -> None:
    functions = json.loads((files("pympistandard") / "data" / "apis.json").read_text()).values()
    print("# Made by generate_functions.py from the MPI Forum's pympistandard. A line is a name, flags, and the")
    print("# C parameters. L: has a large-count variant. B: takes a buffer of any type. F: has Fortran bindings.")
    print("\n".join(sorted(line(function) for function in functions if is_traced(function))))


if __name__ == "__main__":
    main()
