"""The belief of an agent in a POMDP, and the best action for it."""

from dataclasses import replace

from rich.segment import Segment

from rltui.evaluation.reference.beliefs import BeliefReference
from rltui.formatting import three_figures
from rltui.render.terminal.beliefs import draw_alpha_vectors, draw_belief
from rltui.render.terminal.lines import mark, printable
from rltui.render.terminal.palette import Palette
from rltui.tui.pane import Drawing
from rltui.tui.pictures.base import Picture
from rltui.tui.run_view import RunView
from rltui.tui.session.snapshot import Snapshot
from rltui.views.alpha_chart import alpha_chart
from rltui.views.frame import View


class BeliefPicture(Picture):
    @staticmethod
    def views(snapshot: Snapshot) -> dict[View, str]:
        return {} if snapshot.belief is None else {View.RENDERING: "Belief"}

    def draw(self, run: RunView, view: View, width: int, height: int, palette: Palette) -> Drawing:
        snapshot = run.snapshot
        world = snapshot.world
        assert snapshot.belief is not None
        belief = snapshot.belief.probabilities
        styles = palette.styles
        is_updated = len(snapshot.recent) > 0 and not snapshot.recent[-1]["truncated"]
        bars = draw_belief(world, snapshot.belief, run.agent_position, is_updated, width, height, palette)
        drawing = Drawing(bars, marks=[mark(Segment("@", styles["hidden"]), "hidden state", palette)])
        reference = snapshot.reference
        if not isinstance(reference, BeliefReference) or isinstance(solution := reference.search(), str):
            return drawing

        action = printable(world.action_names()[solution.action(belief)])
        # Only the start's value has an upper bound to meet, so this is not called the best action.
        advice = f"solver: {action}, {three_figures(solution.value(belief))}"
        drawing.aside = [Segment(advice, styles["good"])]
        if world.size == 2:
            chart = replace(alpha_chart(world, solution), events=(float(belief[0]),))
            if lines := draw_alpha_vectors(chart, width - 1, height - len(bars), palette):
                drawing.title = "Belief and α-vectors"
                drawing.lines = bars + lines
                drawing.marks.append(mark(Segment("┊", styles["warning"]), "belief", palette))
        return drawing
