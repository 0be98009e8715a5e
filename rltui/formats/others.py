"""Files that hold no world that rltui can read: what each is, and what would work."""

import re

READABLE = (
    "rltui reads a layout in TOML, a world in Python, a CSV of state,action,next_state,probability,reward "
    "(with that header, or --format table), arrays P and R in .npz, Gymnasium's P in JSON, or a grid"
)
_SAVE_ARRAYS = "load it in Python, and give its arrays to rltui.solve((P, R)) or to np.savez(path, P=P, R=R)"
_BY_SUFFIX = {
    ".xlsx .xls .ods .numbers": "a spreadsheet; save the sheet as CSV",
    ".pkl .pickle .joblib .pt .pth": f"a pickle, which can run code, so it is not opened; {_SAVE_ARRAYS}",
    ".mat .h5 .hdf5": f"a MATLAB or HDF5 file; {_SAVE_ARRAYS}",
    ".ipynb": "a notebook; inside it, give your map, (P, R) or P to rltui.solve",
    ".zip .gz .tgz .tar .7z .rar": "an archive; unpack it, and name a file inside",
    ".pdf .doc .docx .rtf .odt .html": f"a document; {READABLE}",
    ".png .jpg .jpeg .gif .svg .bmp": f"an image; {READABLE}",
}
KINDS = {suffix: f"this is {kind}" for suffixes, kind in _BY_SUFFIX.items() for suffix in suffixes.split()}
SCRIPT = (
    "this is a Python script, not a world, so it was not run: a world is a .py file that defines a "
    "subclass of gymnasium.Env, or starts, actions and outcomes. "
    "For a training script use `rltui watch`, and for an algorithm --algo"
)
FENCED = "this begins with a Markdown code fence; remove the lines that start with ```"
_WORD = re.compile(r"[^\W\d_]{3,}")
_TILE_LETTERS = set("sgfhcxwal")


def is_script(text: str) -> bool:
    return bool(re.search(r"(?m)^(import \w|from [\w.]+ import |def \w+\(|class \w+[(:])", text))


def resembles_a_map(text: str) -> bool:
    """Whether advice about maps could help. Words, or a table of fractions, say that it could not."""
    first, _, rest = text[:20_000].strip().partition("\n")
    body = rest or first  # The first line may be a title.
    words = (word for word in _WORD.findall(body) if not word.isupper() and len(set(word.lower())) > 2)
    letters = sum(len(word) for word in words if set(word.lower()) - _TILE_LETTERS)
    fractions = re.search(r"(?<![\d.])0?\.\d*[1-9]", body) and not re.search(r"[#_SG]|\.\.", body)
    return letters <= 0.25 * len("".join(body.split())) and not fractions and "\0" not in text
