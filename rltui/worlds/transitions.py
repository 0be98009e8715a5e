"""Reading rows of transitions."""

from rltui.errors import RltuiError
from rltui.settings.setting import Setting
from rltui.worlds.checks import LayoutError, as_name
from rltui.worlds.table import Transition

_NUMBERS = (
    Setting("probability", 1.0, "", 0, 1.002),
    Setting("reward", 0.0, ""),
    Setting("reward_sd", 0.0, "", low=0),
)


def read_transition(state: object, action: object, successor: object, *numbers: object) -> Transition:
    try:
        parsed = [setting.parse(given) for setting, given in zip(_NUMBERS, numbers, strict=False)]
    except RltuiError as error:
        raise LayoutError(str(error)) from None
    return Transition(
        as_name(state, "a state"), as_name(action, "an action"), as_name(successor, "a next state"), *parsed
    )
