"""Writing a world for other programs: a layout, a table of transitions, or arrays."""

import csv
import io
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rltui.errors import RltuiError
from rltui.files import replacing
from rltui.worlds.columns import as_text
from rltui.worlds.saving import refuse_foreign, save
from rltui.worlds.table import Transition
from rltui.worlds.world import World

SUFFIXES = (".toml", ".txt", ".csv", ".npz")
MAX_DENSE = 2**25  # Entries of P: 268 MB once loaded.


def export(world: World, path: str | Path) -> tuple[str, ...]:
    """Write the form that the suffix names. Returns notes on what that form could not hold."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise RltuiError(f"{path}: cannot tell which form to write; end the name in {', '.join(SUFFIXES)}")
    if suffix in (".toml", ".txt"):
        save(world, path)
        return ()
    notes = _write_csv(world, path) if suffix == ".csv" else _write_arrays(world, path)
    return (*notes, "only the first map was written, not its changes") if world.change_steps else notes


def _write_csv(world: World, path: Path) -> tuple[str, ...]:
    refuse_foreign(path)
    mdp = world.mdp()
    start = int(mdp.starts[0])
    numbers = [mdp.probability, mdp.reward, *([mdp.noise] if len(mdp.noise) else [])]
    name = cache(lambda state: as_text(world.state_name(state)))
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(Transition._fields[: 3 + len(numbers)])
        # The first state named is the start.
        for state in sorted(np.flatnonzero(~mdp.terminal).tolist(), key=lambda state: state != start):
            bounds = mdp.first[state * mdp.width :][: mdp.width + 1].tolist()
            part, names = slice(bounds[0], bounds[-1]), map(as_text, world.action_names(state))
            actions = [
                n for n, low, high in zip(names, bounds, bounds[1:], strict=False) for _ in range(low, high)
            ]
            successors = map(name, mdp.successor[part].tolist())
            columns = (column[part].tolist() for column in numbers)
            writer.writerows(zip([name(state)] * len(actions), actions, successors, *columns, strict=True))
        text.detach()
    notes = [f"a CSV holds no rules; open it with --gamma {world.gamma:g}"]
    if len(mdp.starts) > 1:
        notes.append(
            f"a CSV has one start, so only {world.state_name(start)} of {len(mdp.starts):,} was kept"
        )
    return tuple(notes)


def _write_arrays(world: World, path: Path) -> tuple[str, ...]:
    from scipy.sparse import csr_array

    mdp = world.mdp()
    states, width, available = len(mdp.terminal), mdp.width, mdp.available
    shape = (states * width, states)

    def matrix(entries: Any) -> Any:
        return csr_array((entries, mdp.successor.astype(np.int32), mdp.first.astype(np.int32)), shape=shape)

    rewards = (matrix(mdp.probability * mdp.reward) @ np.ones(states)).reshape(states, width)
    rewards[~available & ~mdp.terminal[:, None]] = -np.inf
    # Solvers expect every row to sum to 1, so what cannot be done stays where it is.
    idle = np.flatnonzero(~available).astype(np.int32)
    chances = matrix(mdp.probability.copy())
    chances.sum_duplicates()
    chances += csr_array((np.ones(len(idle)), (idle, idle // width)), shape=shape)

    arrays: dict[str, Any] = {"R": rewards, "gamma": world.gamma, "start": mdp.start_probabilities}
    arrays |= {"terminal": mdp.terminal, "available": available}
    dense = shape[0] * shape[1] <= MAX_DENSE
    if dense:
        actions = [(world.action_names(state) + ("",) * width)[:width] for state in range(states)]
        arrays |= {"states": [world.state_name(state) for state in range(states)], "actions": actions}
        arrays["P"] = chances.toarray().reshape(states, width, states)
    else:
        # These names are scipy's own, so that scipy.sparse.load_npz reads P.
        arrays |= {"data": chances.data, "indices": chances.indices, "indptr": chances.indptr}
        arrays |= {"shape": shape, "format": b"csr", "_is_array": True}
    with replacing(path) as stream:
        (np.savez_compressed if dense else np.savez)(stream, **arrays)
    return (
        () if dense else (f"P is sparse, with row state * {width} + action; scipy.sparse.load_npz reads it",)
    )
