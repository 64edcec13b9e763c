"""Finds the `assay` command."""

from __future__ import annotations

import os
import sys

from .errors import Error


def find_command() -> str:
    """Return $ASSAY_COMMAND, else the one installed with this package, else the one in PATH."""
    if named := os.environ.get("ASSAY_COMMAND"):
        return named
    beside = os.path.join(os.path.dirname(sys.executable), "assay")
    if os.access(beside, os.X_OK):
        return beside
    import shutil
    import sysconfig

    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [sysconfig.get_path("scripts", scheme) for scheme in schemes]
    if found := shutil.which("assay", path=os.pathsep.join([*folders, *os.get_exec_path()])):
        return found
    raise Error(
        "cannot find the `assay` command\nhint: install Assay with pip, or set ASSAY_COMMAND"
    )
