"""The lines of a deep script at which findings are shown."""

import ast
import re
from collections.abc import Callable, Iterator

from rltui.check.record import Record
from rltui.check.recorder.dataflow import FUNCTIONS, Dataflow, called_name, last_name, parts, targets_of
from rltui.check.source import Place, flow_of

_GAMMA = re.compile("gam|discount|γ", re.IGNORECASE)
_GAMMA_NAME = re.compile("gamma|discount(_factor|_rate)?", re.IGNORECASE)
_LAMBDA = re.compile("la?m|tau|λ", re.IGNORECASE)
_COPIES = re.compile("load_state_dict|copy_|deepcopy|lerp_?|polyak_update|add_")
_OPTIMIZERS = re.compile("Adam.*|SGD|RMSprop|Adagrad|Adadelta|[NR]Adam")

Test = Callable[[ast.AST], bool]


def _line(node: ast.AST) -> int:
    return getattr(node, "lineno", 0)


def _is_product_with(name: re.Pattern[str]) -> Test:
    def test(node: ast.AST) -> bool:
        is_product = isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Mult | ast.Pow)
        return is_product and any(name.search(last_name(part)) for part in ast.walk(node))

    return test


def _named_values(node: ast.AST) -> list[tuple[str, ast.AST | None]]:
    """The names that an assignment, a keyword or a list of parameters gives values to."""
    if isinstance(node, ast.keyword):
        return [(node.arg or "", node.value)]
    if isinstance(node, ast.arguments):
        return [(name.arg, value) for name, value in zip(node.args[::-1], node.defaults[::-1], strict=False)]
    return [(last_name(target), getattr(node, "value", None)) for target in targets_of(node)]


def _calls(pattern: str | re.Pattern[str]) -> Test:
    return lambda node: re.fullmatch(pattern, called_name(node)) is not None


def _assigns(pattern: str) -> Test:
    return lambda node: any(
        re.search(pattern, ast.unparse(target), re.IGNORECASE) for target in targets_of(node)
    )


class LossSource:
    """A call of `backward`, and the code round it. A place is by default that call's."""

    def __init__(self, record: Record, site: int) -> None:
        self._record = record
        self.place = self.at(site)
        self._flows = {path: flow_of(text) for path, text in record.sources.items()}
        flow = self._flows[self.place.path]
        calls = (
            node
            for node in flow.nodes
            if called_name(node) == "backward"
            and _line(node) <= self.place.line <= getattr(node, "end_lineno", 0)
        )
        call = next(calls, None)
        loss = getattr(getattr(call, "func", None), "value", None)
        self._feeding = flow.feeding(loss) if loss else []
        self._scope = flow.scope(call) if call else None

    @property
    def _loads(self) -> list[Place]:
        """The lines that have been seen to load weights, with a loss before and after."""
        networks = self._record.networks
        return [self.at(site) for site, count in networks.loads.items() if count < len(networks.losses) - 2]

    def at(self, site: int) -> Place:
        return Place(*self._record.sites[site][:2])

    def _fed(self, test: Test) -> Place | None:
        """The nearest part of what feeds the loss that passes."""
        nodes = (node for value in self._feeding for node in parts(value, True) if test(node))
        return next((self.place._replace(line=_line(node)) for node in nodes), None)

    def _all(self, test: Test) -> Iterator[tuple[str, ast.AST]]:
        return ((path, node) for path, flow in self._flows.items() for node in flow.nodes if test(node))

    def _anywhere(self, test: Test) -> Place | None:
        """Of those that pass, the nearest to the call, and by preference one in the same function."""

        def distance(found: tuple[str, ast.AST]) -> tuple[bool, bool, int]:
            path, node = found
            is_elsewhere = self._flows[path].scope(node) is not self._scope
            return path != self.place.path, is_elsewhere, abs(self.place.line - _line(node))

        found = min(self._all(test), key=distance, default=None)
        return Place(found[0], _line(found[1])) if found else None

    def _first(self, *tests: Test) -> Place:
        places = (find(test) for test in tests for find in (self._fed, self._anywhere))
        return next(filter(None, places), self.place)

    def discounting(self) -> Place:
        """Where a target or a return is put together."""
        has_lambda = _is_product_with(_LAMBDA)
        has_gamma = _is_product_with(_GAMMA)
        flows = self._flows.values()
        with_lambda = {_line(node) for flow in flows for node in flow.nodes if has_lambda(node)}
        return self._first(
            lambda node: has_gamma(node) and _line(node) not in with_lambda,
            has_gamma,
            _assigns("target|return"),
        )

    def carrying(self) -> Place:
        """Where the next step's advantage or return is added."""
        has_lambda = _is_product_with(_LAMBDA)
        has_gamma = _is_product_with(_GAMMA)
        return self._first(lambda node: has_gamma(node) and has_lambda(node), has_gamma, _assigns("return"))

    def next_value(self) -> Place:
        """Where the value of the next state is taken."""
        test = _calls("a?(arg)?(max|min)")
        return (
            self._fed(test)
            or self._anywhere(lambda node: _assigns("next|prime")(node) and any(map(test, ast.walk(node))))
            or self.discounting()
        )

    def loss(self) -> Place:
        return self._fed(lambda node: _line(node) not in (0, self.place.line)) or self.place

    def policy_loss(self) -> Place:
        """Where the log-probabilities meet the advantages."""

        def is_weighting(node: ast.AST) -> bool:
            is_product = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
            return is_product and re.search("log|ratio|prob", ast.unparse(node), re.IGNORECASE) is not None

        return self._fed(_calls("(min|max)(imum)?")) or self._first(is_weighting)

    def advantage(self) -> Place:
        return (
            self._fed(lambda node: isinstance(node, ast.BinOp) and "adv" in ast.unparse(node).lower())
            or self.policy_loss()
        )

    def ratio(self) -> Place:
        return self._first(_assigns("ratio"), _calls("exp"))

    def softmax(self) -> Place:
        return self._first(_calls("(?i).*softmax"))

    def optimizer(self) -> Place:
        return self._first(_calls(_OPTIMIZERS))

    def target_network(self) -> Place:
        """Where the weights are copied, or else where the target network is made."""
        if self._loads:
            return self._loads[0]
        return self._anywhere(_calls("load_state_dict|deepcopy")) or self._first(
            _assigns("target.*(net|model)|(net|model|q).*target")
        )

    def declared_gamma(self) -> tuple[float, Place] | None:
        """The one number below 1 that the script calls its discount, unless an argument may replace it."""
        found = [
            (value.value, Place(path, _line(value)))
            for path, flow in self._flows.items()
            for node in flow.nodes
            for name, value in _named_values(node)
            if _GAMMA_NAME.fullmatch(name) and isinstance(value, ast.Constant)
        ]
        if self._record.has_arguments or len({value for value, _ in found}) != 1:
            return None
        value, place = found[0]
        return (value, place) if isinstance(value, float) and 0 < value < 1 else None

    def may_step_optimizer(self) -> bool:
        return any(self._all(lambda node: called_name(node) == "step" and not getattr(node, "args", None)))

    def may_copy_weights_again(self) -> bool:
        """False only if all that copies weights has been seen to run, or is out of reach of any loop."""

        def is_copy(node: ast.AST) -> bool:
            return _calls(_COPIES)(node) or any(last_name(target) == "data" for target in targets_of(node))

        def repeats(flow: Dataflow, node: ast.AST, seen: set[str]) -> bool:
            for outer in flow.ancestors(node):
                if isinstance(outer, ast.For | ast.While) and "parameters" not in ast.unparse(
                    getattr(outer, "iter", outer)
                ):
                    return True
                if isinstance(outer, FUNCTIONS):
                    if outer.name in seen or outer.name == "__init__":
                        return False
                    uses = self._all(lambda part, name=outer.name: last_name(part) == name)  # type: ignore[misc]
                    return any(repeats(self._flows[path], use, seen | {outer.name}) for path, use in uses)
            return False

        is_in_library = not self._feeding
        untried = (
            (path, node) for path, node in self._all(is_copy) if (path, _line(node)) not in self._loads
        )
        return is_in_library or any(repeats(self._flows[path], node, set()) for path, node in untried)
