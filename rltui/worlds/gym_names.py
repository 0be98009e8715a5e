"""What Gymnasium's own environments call their actions and the parts of their states."""

ACTIONS = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("south", "north", "east", "west", "pickup", "dropoff"),
    "BlackjackEnv": ("stick", "hit"),
    "LunarLander": ("coast", "left", "main", "right"),
}
DIMENSIONS = {
    "BlackjackEnv": ("sum", "dealer", "usable ace"),
    "LunarLander": ("x", "y", "x velocity", "y velocity", "angle", "spin", "left leg", "right leg"),
}
TAXI_STOPS = {"R": (0, 0), "G": (0, 4), "Y": (4, 0), "B": (4, 3)}


def taxi_parts(number: int) -> tuple[int, int, int, int]:
    """The row, the column, the passenger's stop or 4 if aboard, and the stop that they are going to."""
    return number // 100, number // 20 % 5, number // 4 % 5, number % 4


def taxi_name(name: str) -> str:
    """`209` as `(2,0) Y→G`. Any other name is left as it is."""
    if not (name.isdecimal() and int(name) < 500):
        return name
    (row, column, passenger, destination), stops = taxi_parts(int(name)), [*TAXI_STOPS, "aboard"]
    return f"({row},{column}) {stops[passenger]}→{stops[destination]}"
