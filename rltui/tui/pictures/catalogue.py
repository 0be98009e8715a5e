"""The pictures, in the order in which `v` goes through their views. The first that applies is the default."""

from rltui.session.snapshot import Snapshot
from rltui.tui.pictures.base import Picture
from rltui.tui.pictures.continuous import MapPicture, VisitedPicture
from rltui.tui.pictures.grid import GridPicture
from rltui.tui.pictures.plots import PlotPicture
from rltui.tui.pictures.states import StatesPicture
from rltui.tui.pictures.taxi import TaxiPicture

PICTURES: tuple[type[Picture], ...] = (
    GridPicture,
    TaxiPicture,
    MapPicture,
    VisitedPicture,
    PlotPicture,
    StatesPicture,
)


def views_of(snapshot: Snapshot) -> dict[str, tuple[type[Picture], str]]:
    """Each view's picture and title. Where two pictures use one name, the earlier has it."""
    views: dict[str, tuple[type[Picture], str]] = {}
    for picture in PICTURES:
        for name, title in picture.views(snapshot).items():
            views.setdefault(name, (picture, title))
    return views
