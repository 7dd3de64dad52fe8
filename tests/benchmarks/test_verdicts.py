from benchmarks.verdicts import print_verdicts


def test_the_count_leaves_out_games_with_nothing_to_find(capsys):
    verdicts = {"a": (True, True), "b": (False, True), "c": (False, False), "d": (None, True)}
    print_verdicts((game, {"right": r, "proven": p}) for game, (r, p) in verdicts.items())
    *games, count = capsys.readouterr().out.splitlines()
    assert len(games) == 4 and count == "Right: 1 of 3. Not right, yet called proven: 1."
