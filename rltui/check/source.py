"""Reading a script's source, for the line of each finding and for what the numbers cannot tell."""

import ast
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from rltui.check.record import Record, Site
from rltui.check.recorder.dataflow import Dataflow, called_name, last_name, parts, table_of, targets_of
from rltui.check.recorder.world_calls import arguments_of, world_call

MAXES = ("max", "amax", "nanmax")
ARGMAXES = ("argmax", "nanargmax", "idxmax")
_RANDOM = ("random", "rand", "uniform", "random_sample", "binomial")
_EPSILON = re.compile("^(eps(ilon)?|explor\\w*)$", re.IGNORECASE)


class Place(NamedTuple):
    path: str
    line: int


@lru_cache(maxsize=16)
def flow_of(text: str) -> Dataflow:
    try:
        return Dataflow(ast.parse(text))
    except SyntaxError:  # The script runs under a newer Python. Findings then give the line of the update.
        return Dataflow(ast.parse(""))


def _calls(names: Iterable[str]) -> Callable[[ast.AST], bool]:
    return lambda node: called_name(node) in names


def _is_random_test(node: ast.AST) -> bool:
    """Whether it is like `rng.random() < epsilon`."""
    sides = (node.left, *node.comparators) if isinstance(node, ast.Compare) else ()
    return any(called_name(side) in _RANDOM or _EPSILON.search(getattr(side, "id", "")) for side in sides)


def _is_max_of_a_row(node: ast.AST) -> bool:
    return called_name(node) in MAXES + ARGMAXES and len(getattr(node, "args", ())) < 2


def _is_product(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)


def _is_whole_slice(node: ast.AST) -> bool:
    """Whether it is like `q[:]` or `q[...]`."""
    return isinstance(node, ast.Subscript) and not re.sub(r"[:,.() ]", "", ast.unparse(node.slice))


def _has_name(nodes: Iterable[object], name: str | None) -> bool:
    return any(getattr(node, "id", "") == name for node in nodes)


def _first(expressions: Iterable[ast.AST], test: Callable[[ast.AST], bool]) -> ast.AST | None:
    return next((node for expression in expressions for node in parts(expression, True) if test(node)), None)


def is_q_name(name: str) -> bool:
    return bool(re.search(r"(^|[._])q", name.lower()))


def _likeness(flow: Dataflow, statement: ast.AST, target: ast.expr, site: Site) -> tuple[int, bool]:
    """How well one of several assignments on a line fits a site: by its operands, and as one to an entry."""
    fed = flow.feeding(statement.value)  # type: ignore[attr-defined]
    texts = {ast.unparse(node) for value in fed for node in parts(value)}
    return len(texts.intersection(site.operands)), isinstance(target, ast.Subscript)


class UpdateSource:
    """The statement that updates a table, and those that feed it. A place is by default the statement's."""

    def __init__(self, record: Record, site: Site) -> None:
        self.place = Place(site.path, site.line)
        self._flow = flow_of(record.sources[site.path])
        stores = [
            (node, target)
            for node in self._flow.nodes
            for target in targets_of(node)
            if target.lineno == site.line
        ]
        if len(stores) > 1:
            stores.sort(key=lambda store: _likeness(self._flow, store[0], store[1], site), reverse=True)
        self._statement: ast.AST | None
        self._written: ast.expr | None
        self._statement, self._written = stores[0] if stores else (None, None)
        self._target = self._written if isinstance(self._written, ast.Subscript) else None
        value = getattr(self._statement, "value", None)
        self._values = self._flow.feeding(value) if value else []
        self._inputs = self._flow.feeding(value, indexes=True) if value else []

    def _place(self, node: ast.AST | None) -> Place:
        return self.place._replace(line=getattr(node, "lineno", self.place.line))

    def free_operands(self, tables: Iterable[str]) -> set[str]:
        """The text of each part of the update that reads neither its table nor any with these names."""
        names = {self.table_name, *(name.rpartition(".")[2] for name in tables)} - {""}
        nodes = [node for value in self._values for node in parts(value) if isinstance(node, ast.expr)]

        def reads_a_table(node: ast.expr) -> bool:
            return any(last_name(part) in names for fed in self._flow.feeding(node) for part in parts(fed))

        return {ast.unparse(node) for node in nodes if not reads_a_table(node)}

    def next_value(self) -> Place:
        """Where the next state's value is read."""
        own = ast.unparse(self._target) if self._target else ""

        def reads_another_entry(node: ast.AST) -> bool:
            root = re.match(r"[\w.]*", own)
            text = ast.unparse(node) if isinstance(node, ast.Subscript) else own
            return bool(root) and text.startswith(f"{root and root[0]}[") and not own.startswith(text)

        return self._place(
            _first(self._values, _is_max_of_a_row) or _first(self._values, reads_another_entry)
        )

    def summing(self) -> Place:
        """Where the return is added up: the first other line with a product in it that feeds the update."""
        lines = (value for value in self._values[1:] if _first([value], _is_product))
        return self._place(next(lines, None))

    def argmax(self) -> Place:
        return self._place(_first(self._values, _calls(ARGMAXES)))

    def next_action(self) -> Place:
        """Where the action in the target is chosen."""
        scope = self._statement and self._flow.scope(self._statement)
        calls = (value for value in self._inputs if isinstance(value, ast.Call) and value not in self._values)
        call = next((call for call in calls if self._flow.scope(call) is scope), None)
        return self._place(call) if call else self.next_value()

    def ending_test(self) -> Place:
        """Where the end of an episode enters the target."""
        return self._place(self._guard())

    def is_unguarded(self) -> bool:
        """Whether nothing in the target can depend on the end of an episode."""
        return bool(self._values) and self._guard() is None

    def _guard(self) -> ast.AST | None:
        def names_an_ending(node: ast.AST) -> bool:
            return bool(re.search("done|term|trunc|^end|over$|final|mask|alive|^d$", last_name(node).lower()))

        def is_choice(node: ast.AST) -> bool:
            return isinstance(node, ast.IfExp | ast.Not | ast.Compare) or names_an_ending(node)

        reading = [value for value in self._values if _first([value], lambda n: isinstance(n, ast.Subscript))]
        outer = (node for value in reading for node in self._flow.ancestors(value))
        tests = [node.test for node in outer if isinstance(node, ast.If)]
        tests = [test for test in tests if not (_is_random_test(test) or "__name__" in ast.unparse(test))]
        return (
            _first([*self._values, *tests], names_an_ending)
            or _first(self._values, is_choice)
            or next(iter(tests), None)
        )

    def entry(self) -> Place:
        """Where the key of the entry is put together."""
        key = self._target.slice if self._target else None
        values = self._flow.values_of(key) if isinstance(key, ast.Name) else []
        is_whole_key = self._target and not isinstance(self._target.value, ast.Subscript)
        return self._place(values[0] if is_whole_key and len(values) == 1 else None)

    @property
    def table_name(self) -> str:
        """The last name of what is written to: `q` for `self.q[s][a]`."""
        return last_name(table_of(self._written))

    def reads_a_table(self) -> bool:
        """Whether the new value depends on the entry's old value, or on another of the same table."""
        reads = _first(self._values, lambda node: last_name(node) == self.table_name)
        return isinstance(self._statement, ast.AugAssign) or reads is not None

    def reads_next_value(self) -> bool:
        """Whether the new value depends on the best of a row, as a target does."""
        return (
            _first(self._values, _is_max_of_a_row) is not None
            and _first(self._values, _is_product) is not None
        )

    def updates_action_values(self) -> bool:
        """Whether it looks like the update of a table of Q, and not of traces or counts."""
        return self.reads_a_table() and (is_q_name(self.table_name) or self.reads_next_value())

    def renewal(self, names: list[str]) -> Place:
        """Where the table is made again or emptied: within a loop, if any such statement is in one."""
        last = {name.rpartition(".")[2] for name in names}

        def renews(node: ast.AST) -> bool:
            if called_name(node) in ("fill", "clear"):
                return any(last_name(part) in last for part in ast.walk(node))
            wholes = [one.value if _is_whole_slice(one) else one for one in targets_of(node)]  # type: ignore[attr-defined]
            return any(last_name(whole) in last for whole in wholes)

        def is_in_loop(node: ast.AST) -> bool:
            return any(isinstance(outer, ast.For | ast.While) for outer in self._flow.ancestors(node))

        found = [node for node in self._flow.nodes if renews(node)]
        return self._place(max(found, key=lambda node: (is_in_loop(node), node.lineno), default=None))  # type: ignore[attr-defined]

    def creation(self, names: list[str]) -> Place:
        """Where the table is made."""
        last = {name.rpartition(".")[2] for name in names}
        made = [node for node in self._flow.nodes for target in targets_of(node) if last_name(target) in last]
        by_call = [node for node in made if isinstance(getattr(node, "value", None), ast.Call)]
        return self._place(min(by_call or made, key=lambda node: getattr(node, "lineno", 0), default=None))

    def _is_mean_of_a_row(self, node: ast.AST) -> bool:
        if not (isinstance(node, ast.Call) and called_name(node) in ("dot", "sum", "mean")):
            return False
        return _first(self._flow.feeding(node), lambda part: last_name(part) == self.table_name) is not None

    def takes_max(self, nearest: int | None = None) -> bool:
        """Whether the target has the max of a row, within so many of the expressions that feed it."""
        nodes = (node for value in self._values[:nearest] for node in parts(value))
        maxes = (node for node in nodes if called_name(node) in MAXES and _is_max_of_a_row(node))
        return any(_first([node], self._is_the_table) for node in maxes)

    def raises_to_powers(self) -> bool:
        """Whether the target has a power that is not a fixed number, as γⁿ is."""

        def is_power(node: ast.AST) -> bool:
            is_raised = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow)
            return is_raised and isinstance(node.right, ast.Name | ast.Attribute)  # type: ignore[attr-defined]

        return _first(self._values, is_power) is not None

    def _is_the_table(self, node: ast.AST) -> bool:
        """Or something that was read from it."""
        fed = self._flow.feeding(node) if isinstance(node, ast.expr) else []
        return _first(fed, lambda part: last_name(part) == self.table_name) is not None

    def algorithm(self) -> str | None:
        """The one-step algorithm that the code looks like."""
        if self.takes_max(nearest=8):
            return "q-learning"
        if _first(self._values, self._is_mean_of_a_row):
            return "expected-sarsa"
        if _first(self._values, _calls(ARGMAXES)) or _indexed_by_argmax(self._flow, self._values):
            return "q-learning"
        return "sarsa" if _first(self._inputs, _calls(MAXES + ARGMAXES + _RANDOM)) else None


def _indexed_by_argmax(flow: Dataflow, values: list[ast.expr]) -> bool:
    subscripts = (node for value in values for node in parts(value) if isinstance(node, ast.Subscript))
    indexes = (flow.values_of(part) for node in subscripts for part in ast.walk(node.slice))
    return any(given and all(called_name(value) in ARGMAXES for value in given) for given in indexes)


def _feeding_results(flow: Dataflow, test: Callable[[ast.FunctionDef], bool]) -> list[ast.expr]:
    """What feeds the values that the functions which pass `test` return."""
    functions = (node for node in flow.nodes if isinstance(node, ast.FunctionDef) and test(node))
    returns = (node for function in functions for node in ast.walk(function) if isinstance(node, ast.Return))
    return [fed for node in returns if node.value for fed in flow.feeding(node.value, indexes=True)]


def _step_at(flow: Dataflow, line: int) -> tuple[ast.AST | None, ast.expr | None]:
    """What takes a step on a line, and its action. Where steps are inferred, that is an update."""
    for node in flow.nodes:
        if isinstance(node, ast.Assign) and node.value.lineno == line and (roles := world_call(node)):
            assert isinstance(node.value, ast.Call)
            return node.value, arguments_of(node.value)[roles.action]
        if isinstance(node, ast.Call) and node.lineno == line and called_name(node) == "step" and node.args:
            return node, node.args[0]
    for node in flow.nodes:
        if isinstance(node, ast.Subscript) and node.lineno == line and isinstance(node.ctx, ast.Store):
            return node, node.slice.elts[-1] if isinstance(node.slice, ast.Tuple) else node.slice
    return None, None


class StepSource:
    """A call of `step`, its loop, and the statements that choose its action."""

    def __init__(self, record: Record, site: Site) -> None:
        self.place = Place(site.path, site.line)
        self._flow = flow_of(record.sources[site.path])
        call, self._action = _step_at(self._flow, site.line)
        self._outer = list(self._flow.ancestors(call)) if call else []
        self._loop = next((node for node in self._outer if isinstance(node, ast.While | ast.For)), None)
        if self._action:
            own = self._flow.feeding(self._action, indexes=True)
        else:  # An `Agent` has no such call. Its site is its method `act`.
            own = _feeding_results(self._flow, lambda function: function.lineno == site.line)
        # The choice may be made in another of the script's files.
        self._flows = {path: flow_of(text) for path, text in record.sources.items()}
        self._choosing = {site.path: own}
        called = {called_name(node) for value in own for node in ast.walk(value)}
        for path, flow in self._flows.items():
            if path != site.path:
                self._choosing[path] = _feeding_results(flow, lambda function: function.name in called)

    def _find(self, test: Callable[[ast.AST], bool]) -> tuple[str, ast.AST] | None:
        """The first node that passes, in what feeds the action or else in the conditions around that."""
        searched = list(self._choosing.items())
        for path, values in self._choosing.items():
            outer = (node for value in values for node in self._flows[path].ancestors(value))
            searched.append((path, [node.test for node in outer if isinstance(node, ast.If)]))
        return next(((path, node) for path, values in searched if (node := _first(values, test))), None)

    def _place_of(self, *tests: Callable[[ast.AST], bool]) -> Place:
        for path, node in filter(None, map(self._find, tests)):
            return Place(path, getattr(node, "lineno", 0))
        values = self._choosing[self.place.path]
        return self.place._replace(line=values[min(1, len(values) - 1)].lineno) if values else self.place

    def greedy_choice(self) -> Place:
        return self._place_of(_calls((*ARGMAXES, "argmin", "index")), _calls((*MAXES, "min")))

    def worst_choice(self) -> Place:
        return self._place_of(_calls(("argmin", "min")), _calls(ARGMAXES + MAXES))

    def exploration(self) -> Place:
        return self._place_of(_is_random_test, _calls(ARGMAXES + MAXES))

    def takes_minimum(self) -> bool:
        return bool(self._find(_calls(("argmin",)))) and not self._find(_calls(ARGMAXES))

    def has_epsilon(self) -> bool:
        return self._find(_is_random_test) is not None

    def reads(self, names: Iterable[str]) -> bool:
        """Whether the choice of action reads a variable of one of these names."""
        last = {name.rpartition(".")[2] for name in names}
        return self._find(lambda node: last_name(node) in last) is not None

    def epsilon_may_change(self) -> bool:
        """False only if what the random number is compared with is set once."""
        path, test = self._find(_is_random_test) or ("", None)
        if not isinstance(test, ast.Compare):
            return True
        flow = self._flows[path]
        bounds = [side for side in (test.left, *test.comparators) if called_name(side) not in _RANDOM]
        values = [value for bound in bounds for value in flow.feeding(bound)]
        plain = all(isinstance(one, ast.Constant | ast.Name | ast.Attribute | ast.Tuple) for one in values)
        parents = [flow.parents.get(value) for value in values]
        # A parameter may be given another value by a caller in another file.
        is_parameter = any(_is_parameter(flow, bound) for bound in bounds) and len(self._flows) > 1
        return not plain or is_parameter or any(isinstance(parent, ast.AugAssign) for parent in parents)

    def _in_loop(self) -> list[ast.stmt]:
        nodes = ast.walk(self._loop) if self._loop else ()
        return sorted((node for node in nodes if isinstance(node, ast.stmt)), key=lambda node: node.lineno)

    def redraw(self) -> Place | None:
        """Where the action is drawn again, within the loop."""
        name = getattr(self._action, "id", None)
        draws = [node for node in self._in_loop() if _has_name(targets_of(node), name)]
        return self.place._replace(line=draws[-1].lineno) if draws else None

    def advance(self) -> Place:
        """Where the next observation is given another name, or else where it is received."""
        results = next((targets for node in self._outer if (targets := targets_of(node))), [])
        name = getattr(results[0], "id", None) if results else None
        for node in self._in_loop():
            value = getattr(node, "value", None)
            if targets_of(node) and _has_name(getattr(value, "elts", [value]), name):
                return self.place._replace(line=node.lineno)
        return self.place

    def ending(self) -> Place:
        """Where the loop decides whether to go on."""
        exits = [
            node
            for node in self._in_loop()
            if isinstance(node, ast.If) and any(isinstance(s, ast.Break | ast.Return) for s in node.body)
        ]
        tests = [node.test for node in [self._loop, *exits] if isinstance(node, ast.While | ast.If)]
        tests = [test for test in tests if not isinstance(test, ast.Constant)]
        inside = set(ast.walk(self._loop)) if self._loop else set()
        set_at = [value for test in tests for value in self._flow.feeding(test)[1:] if value in inside]
        return self.place._replace(line=(set_at or tests)[0].lineno) if tests else self.place


def _is_parameter(flow: Dataflow, node: ast.AST) -> bool:
    scope = flow.scope(node)
    parameters = ast.walk(scope.args) if isinstance(scope, ast.FunctionDef) else ()
    return any(isinstance(each, ast.arg) and each.arg == last_name(node) for each in parameters)
