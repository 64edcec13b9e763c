"""Compiles the `assay` command into the wheel as a script, so that no Python starts before it."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommandHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise SystemExit("Building Assay needs Go: put `go` on PATH, or install a built wheel.")
        self._build_scripts()
        self._folder = TemporaryDirectory()
        binary = str(Path(self._folder.name, "assay"))
        subprocess.run(
            ["go", "build", "-trimpath", "-o", binary, "./cmd/assay"],
            cwd=self.root,
            env=os.environ | {"CGO_ENABLED": "0"},
            check=True,
        )
        build_data["shared_scripts"][binary] = "assay"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())

    def _build_scripts(self) -> None:
        """The pages work without their scripts, so a machine without npm still gets a wheel."""
        web = Path(self.root, "web")
        installed = web / "node_modules/.package-lock.json"
        locked = (web / "package-lock.json").stat().st_mtime
        try:
            if not installed.exists() or installed.stat().st_mtime < locked:
                flags = ["--omit=dev", "--ignore-scripts", "--no-audit", "--fetch-retries=0"]
                subprocess.run(["npm", "ci", *flags], cwd=web, check=True)
                os.utime(installed, (0, 0))  # so that make installs the linters too
            subprocess.run(["npm", "run", "build"], cwd=web, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"The pages will have plain controls; npm failed: {error}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
