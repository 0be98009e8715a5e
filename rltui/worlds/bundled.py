"""The layouts that ship with rltui."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# Inside the package in a wheel, beside it in a checkout.
FOLDER = _PACKAGE / "layouts" if (_PACKAGE / "layouts").is_dir() else _PACKAGE.parent / "layouts"


def bundled_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def bundled_path(name: str) -> Path:
    return FOLDER / f"{name}.toml"
