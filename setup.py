"""Ship the configs and tools inside the package. The metadata is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConfigs(build_py):
    def run(self) -> None:
        super().run()
        target = Path(self.build_lib) / "mv3dmae" / ".mim"
        shutil.rmtree(target, ignore_errors=True)
        for folder in ("configs", "tools"):
            shutil.copytree(folder, target / folder, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy("model-index.yml", target)


setup(cmdclass={"build_py": BuildWithConfigs})
