"""Put the configs and tools in `mv3dmae/.mim`, for mim too. The metadata is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

SHIPPED = ("configs", "tools", "model-index.yml")


class BuildWithConfigs(build_py):
    def run(self) -> None:
        super().run()
        package = Path("mv3dmae") if self.editable_mode else Path(self.build_lib, "mv3dmae")
        shutil.rmtree(package / ".mim", ignore_errors=True)
        (package / ".mim").mkdir(parents=True)
        for name in SHIPPED:
            target = package / ".mim" / name
            if self.editable_mode:
                target.symlink_to(Path("../..", name))
            elif Path(name).is_dir():
                shutil.copytree(name, target, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(name, target)
        if self.editable_mode:
            self.lead_mim_to(package.resolve())

    def lead_mim_to(self, package: Path) -> None:
        """mim joins site-packages with the first line of top_level.txt, so make that absolute."""
        wheel = Path(self.get_finalized_command("install").install_data).parents[1]
        for listing in wheel.glob("*.dist-info/top_level.txt"):
            listing.write_text(f"{package}\n{package.name}\n", encoding="utf-8")


setup(cmdclass={"build_py": BuildWithConfigs})
