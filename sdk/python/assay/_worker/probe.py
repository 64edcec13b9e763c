"""Tells the engine which folders this Python needs. It runs as a script, and runs no user code."""

from __future__ import annotations

import glob
import importlib.util
import json
import os
import site
import sys


def editable_projects(folder: str) -> list[str]:
    from urllib.parse import unquote, urlsplit

    projects = []
    for path in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
        with open(path, "rb") as file:
            origin = json.load(file)
        if origin.get("dir_info", {}).get("editable"):
            projects.append(unquote(urlsplit(origin["url"]).path))
    return projects


def compile_sdk() -> None:
    """Compile the SDK once, since a worker cannot write beside it."""
    if not os.path.exists(importlib.util.cache_from_source(__file__)):
        import compileall

        compileall.compile_dir(os.path.dirname(os.path.dirname(__file__)), quiet=2)


def main() -> None:
    del sys.path[0]
    if sys.version_info < (3, 10) or not importlib.util.find_spec("numpy"):
        sys.exit(f"Python {sys.version.split()[0]} is too old, or NumPy is not installed in it")
    compile_sdk()
    prefixes = {sys.prefix, sys.base_prefix, sys.exec_prefix, sys.base_exec_prefix}
    # A venv may be the project's own folder, so only the parts that make it a Python are listed.
    parts = ("bin", "lib", "lib64", "include", "share", "etc", "ssl", "pyvenv.cfg")
    software = [os.path.join(prefix, part) for prefix in sorted(prefixes) for part in parts]
    local = []
    for folder in map(os.path.abspath, sys.path):
        packages = os.path.basename(folder) in ("site-packages", "dist-packages")
        if packages:
            local += editable_projects(folder)
        if packages or not os.path.isdir(folder) or folder.startswith(tuple(software)):
            software.append(folder)
        else:
            local.append(folder)
    found = {"executable": sys.executable, "software": software, "local": local}
    json.dump({**found, "user_base": site.getuserbase()}, sys.stdout)


if __name__ == "__main__":
    main()
