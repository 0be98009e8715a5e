"""Pictures of tables, and thin walls, in the app."""

from tests.tui.driving import using


async def test_slices_are_paged_and_states_selected():
    async with using("blackjack") as user:
        await user.press("I")
        first = "usable ace 1" in user.text
        await user.press("I")
        assert ("usable ace 0" if first else "usable ace 1") in user.text
        await user.press("pagedown", "home", "up", "right")
        state = user.app.app_state
        assert state.snapshot.world.state_name(state.selected) == f"(13,2,{int(not first)})"


async def test_every_view_of_a_line_plot_and_of_a_diagram():
    for world, sign in (("random-walk-19", "┤"), ("two-state", "▾")):
        async with using(world) as user:
            for title in ("Values and policy", "Visits", "Error against", "Exact solution"):
                assert title in user.text and sign in user.text
                await user.press("s", "right", "escape", "v")


async def test_a_thin_wall_is_drawn_in_the_editor():
    async with using("gridworld") as user:
        await user.press("i", "_", "|")
        assert user.app.app_state.grid.edges[user.app.app_state.cursor].tolist() == [True, True]
        await user.press("u", "u")
        assert user.app.app_state.grid.edges is None


async def test_a_bandits_arms_lie_on_a_number_line():
    async with using("bandit") as user:
        await user.sees("● learned")
        rows = [row for row in user.rows if " arm" in row and "●" in row]
        exact = [(float(row.split()[3]), row[1:52].find("│")) for row in rows]
        places = [place for _, place in sorted(exact) if place > 0]
        assert len(places) > 6 and places == sorted(places) and len({row.index("●") for row in rows}) == 1
