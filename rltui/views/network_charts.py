"""The charts of a network's measures, each with what a healthy run looks like."""

from typing import NamedTuple

from rltui.explain.network import MeasureHistory, NetworkMeasure
from rltui.views.chart import Chart, Series


class NetworkChart(NamedTuple):
    title: str
    colours: dict[NetworkMeasure, str]  # Its measures, with the role of each one's line.
    healthy: tuple[str, ...]  # What to expect, in fewer and fewer words.
    percent: bool = False

    def of(self, history: MeasureHistory, events: tuple[float, ...]) -> Chart:
        """Its lines are labelled only if it has several."""
        unit = 100 if self.percent else 1
        has_labels = len(self.colours) > 1
        series = tuple(
            Series(measure if has_labels else "", samples.steps, unit * samples.values, colour=colour)
            for measure, colour in self.colours.items()
            if (samples := history.get(measure))
        )
        return Chart(self.title, "step", series=series, events=events, from_zero=True)


NETWORK_CHARTS = {
    "value": NetworkChart(
        "Value and real return",
        {NetworkMeasure.EARNED: "good", NetworkMeasure.PREDICTED: "accent"},
        ("they meet, once it explores little", "the two lines meet", "the lines meet"),
    ),
    "loss": NetworkChart(
        "Value loss",
        {NetworkMeasure.LOSS: "warning"},
        ("noisy, but does not keep growing", "noisy, but bounded", "noisy, bounded"),
    ),
    "epsilon": NetworkChart(
        "Exploration ε",
        {NetworkMeasure.EPSILON: "hidden"},
        ("high until rewards are found, then low", "falls once rewards are found", "falls gradually"),
    ),
    "entropy": NetworkChart(
        "Policy entropy",
        {NetworkMeasure.ENTROPY: "hidden"},
        ("falls slowly, and is not near 0 early on", "falls slowly"),
    ),
    "kl": NetworkChart(
        "KL per update",
        {NetworkMeasure.KL: "warning"},
        ("mostly below 0.03, with no tall spikes", "mostly below 0.03"),
    ),
    "clipped": NetworkChart(
        "Share clipped, %",
        {NetworkMeasure.CLIPPED: "accent"},
        ("below 30%, and above 0 while it learns", "mostly below 30%"),
        percent=True,
    ),
}
HEALTHY_RETURN = ("rises, with some dips on the way", "rises, with dips")
HEALTHY_LENGTH = ("falls, if reaching the end is the goal", "falls to a goal")
HEALTHY_RMS_ERROR = ("falls, and then stays low", "falls, stays low")


def network_chart_names(history: MeasureHistory) -> list[str]:
    """The charts for which it has a measure."""
    return [name for name, chart in NETWORK_CHARTS.items() if not history.keys().isdisjoint(chart.colours)]
