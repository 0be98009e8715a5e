"""The lines of an environment's class at which its faults are shown."""

import ast
import re
import tokenize
from contextlib import suppress

from rltui.check.recorder.dataflow import FUNCTIONS, called_name, parts
from rltui.check.source import Place, flow_of

OBSERVATION, REWARD, TERMINATED, TRUNCATED = range(4)  # What `step` returns.
_NOT_FINITE = r"\b(nan|inf)\b", r"\b(log|sqrt|exp)\(", r"/ [^\d]"
_RANDOM_CALL = re.compile("rand.*|choice|uniform|normal|sample|shuffle|integers|poisson|gauss|default_rng")


class Method:
    """`step` or `reset`. Where its source cannot be read, every place is its first line."""

    def __init__(self, place: Place, sources: dict[str, str]) -> None:
        self.place = place
        if place.path not in sources:
            with suppress(OSError, SyntaxError, UnicodeError), tokenize.open(place.path) as file:
                sources[place.path] = file.read()
        self.flow = flow_of(sources.get(place.path, ""))
        functions = (node for node in self.flow.nodes if isinstance(node, FUNCTIONS))
        self._node = min(
            (node for node in functions if node.lineno >= place.line),
            key=lambda node: node.lineno,
            default=None,
        )

    def at(self, node: ast.AST | None) -> Place:
        return self.place._replace(line=getattr(node, "lineno", self.place.line))

    def returned(self, position: int) -> list[ast.expr]:
        """That part of each tuple that it returns, from the last `return` to the first."""
        nodes = ast.walk(self._node) if self._node else ()
        values = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
        values.sort(key=lambda value: -value.lineno)
        tuples = [value.elts if isinstance(value, ast.Tuple | ast.List) else [value] for value in values]
        return [items[position] if position < len(items) else items[0] for items in tuples]

    def feeding(self, position: int) -> list[ast.expr]:
        return [value for returned in self.returned(position) for value in self.flow.feeding(returned)]

    def return_place(self) -> Place:
        return self.at(next(iter(self.returned(OBSERVATION)), None))

    def making(self, position: int) -> Place:
        """Where that part of its result is worked out."""
        values = self.feeding(position)
        worked_out = (value for value in values if not isinstance(value, ast.Name | ast.Constant))
        return self.at(next(worked_out, values[-1] if values else None))

    def making_not_finite(self, position: int) -> Place:
        """The likeliest source of a NaN or an infinity in that part of its result."""
        values = self.feeding(position)
        suspects = (
            value for pattern in _NOT_FINITE for value in values if re.search(pattern, ast.unparse(value))
        )
        suspect = next(suspects, None)
        return self.at(suspect) if suspect else self.making(position)

    def constant(self, position: int) -> object:
        """The one constant that this part of its result can be, or else None."""
        values = [value for value in self.feeding(position) if not isinstance(value, ast.Name)]
        with suppress(ValueError, TypeError):
            constants = {ast.literal_eval(value) for value in values}
            is_added_to = any(isinstance(self.flow.parents[value], ast.AugAssign) for value in values)
            if len(constants) == 1 and not is_added_to:
                return constants.pop()
        return None

    def reading(self, attribute: str, position: int) -> Place | None:
        """Where that part of its result is worked out from an attribute."""
        name = attribute.rpartition(".")[2]
        for value in self.feeding(position):
            tests = [outer.test for outer in self.flow.ancestors(value) if isinstance(outer, ast.If)]
            for node in (value, *tests):
                if any(isinstance(part, ast.Attribute) and part.attr == name for part in parts(node, True)):
                    return self.at(node)
        return None

    def using(self, attribute: str) -> Place:
        """Its first line that names an attribute."""
        name = attribute.rpartition(".")[2]
        nodes = ast.walk(self._node) if self._node else ()
        uses = [node for node in nodes if isinstance(node, ast.Attribute) and node.attr == name]
        return self.at(min(uses, key=lambda node: node.lineno, default=None))

    def ignored_action(self) -> Place:
        """Its first line that reads the action, or its own line if none does."""
        names = [parameter.arg for parameter in self._node.args.args[1:2]] if self._node else []
        nodes = ast.walk(self._node) if self._node else ()
        uses = [node for node in nodes if isinstance(node, ast.Name) and node.id in names]
        return self.at(min(uses, key=lambda node: node.lineno, default=None))

    def unseeded_draw(self) -> Place | None:
        """Its first draw from a generator that is not the environment's own."""
        nodes = ast.walk(self._node) if self._node else ()
        draws = [node for node in nodes if _RANDOM_CALL.fullmatch(called_name(node))]
        places = [self.at(node) for node in draws if "np_random" not in ast.unparse(node)]
        return min(places, default=None)


class EnvSource:
    def __init__(self, places: dict[str, tuple[str, int]], sources: dict[str, str]) -> None:
        """The text of each file that is read is added to `sources`."""
        self.step, self.reset = (
            Method(Place(*places.get(name, ("", 0))), sources) for name in ("step", "reset")
        )

    def giving(self, index: int) -> Method:
        """The method that gave an episode's observation of this number."""
        return self.step if index else self.reset
