"""Finds the checkout around a folder. Hooks import this, so it imports nothing else of the git layer."""

import os
from pathlib import Path


def enclosing_checkout(path: Path) -> Path | None:
    """The nearest folder at or above `path` that has a `.git`."""
    # pathlib raises for a name that is too long.
    return next((folder for folder in (path, *path.parents) if os.path.exists(folder / ".git")), None)  # noqa: PTH110


def project_root(folder: Path) -> Path:
    """The checkout that holds this folder, or else the folder itself."""
    return enclosing_checkout(folder) or folder
