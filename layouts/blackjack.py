"""Hit or stick against a dealer who sticks on 17: short episodes, made for Monte Carlo."""

# After Sutton & Barto, Example 5.1. The deck is endless, and a natural counts as any other 21.
from collections import Counter
from functools import cache

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}

algo = "q-learning:step-size=1/n"
max_steps = 100
gamma = 1
state_parts = ["player sum", "dealer showing", "usable ace"]
actions = ["stick", "hit"]


def add(total, ace, card):
    """A hand after one more card. `ace` says whether an ace counts as 11."""
    low = total - 10 * ace + card
    ace = (ace or card == 1) and low <= 11
    return low + 10 * ace, ace


@cache
def draw_to(limit, total=0, ace=False):
    """The chance of each hand, for a player who draws until the sum is at least `limit`."""
    if total >= limit:
        return {(total, ace): 1}
    hands = Counter()
    for card, chance in CARDS.items():
        for hand, later in draw_to(limit, *add(total, ace, card)).items():
            hands[hand] += chance * later
    return hands


# Below 12 a card can do no harm, so the choices begin there.
starts = {(total, card, ace): p * q for (total, ace), p in draw_to(12).items() for card, q in CARDS.items()}


def outcomes(state, action):
    total, shown, ace = state
    if action == "hit":
        for card, chance in CARDS.items():
            after, usable = add(total, ace, card)
            yield (chance, None, -1) if after > 21 else (chance, (after, shown, usable), 0)
    else:
        for (dealer, _), chance in draw_to(17, *add(0, False, shown)).items():
            yield chance, None, 1 if dealer > 21 or dealer < total else -1 if dealer > total else 0


policies = {"stick-on-20": lambda state: "stick" if state[0] >= 20 else "hit"}
