"""The pictures, in the order in which `v` goes through their views. The first that applies is the default."""

from rltui.tui.pictures.base import Picture
from rltui.tui.pictures.belief import BeliefPicture
from rltui.tui.pictures.grid import GridPicture
from rltui.tui.pictures.state_map import StateMapPicture
from rltui.tui.pictures.states import StatesPicture
from rltui.tui.pictures.without_model import PlanePicture, RenderingPicture, VisitedPicture
from rltui.tui.session.snapshot import Snapshot
from rltui.views.frame import View
from rltui.views.layouts import ListLayout

_MAX_MAPPED = 8  # Numbers in an observation. A map over two of more says less than the rendering.
PICTURES: tuple[type[Picture], ...] = (
    BeliefPicture,
    GridPicture,
    PlanePicture,
    StateMapPicture,
    RenderingPicture,
    VisitedPicture,
    StatesPicture,
)


def views_of(snapshot: Snapshot) -> dict[View, tuple[type[Picture], str]]:
    """Each view's picture and title. Where two pictures have one view, the earlier draws it."""
    views: dict[View, tuple[type[Picture], str]] = {}
    for picture in PICTURES:
        for view, title in picture.views(snapshot).items():
            views.setdefault(view, (picture, title))
    if snapshot.belief is not None:
        return views
    box = snapshot.world.states.box
    if View.RENDERING in views and box and len(box.names) > _MAX_MAPPED:
        return {View.RENDERING: views[View.RENDERING]} | views
    if isinstance(snapshot.frame.layout, ListLayout):  # A table says more of such states than their bars do.
        return {View.TABLE: views[View.TABLE]} | views
    return views
