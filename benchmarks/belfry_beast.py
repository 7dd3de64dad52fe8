"""A script that plays Belfry Beast from its RAM."""

GAME = "BelfryBeast-GbAdvance"
# Word offsets in `struct Fight`.
FIELDS = {
    "hero_x": 0, "height": 1, "facing": 3, "boss_x": 11, "boss_facing": 12, "phase": 13,
    "phase_left": 14, "attack": 15, "has_fired": 17, "fireball_x": 18,
}  # fmt: skip
_WINDING_UP, _STRIKING = 2, 3
_SPIT, _CHARGE, _STING = range(3)
_SPEED = 4  # of the charge and the fireball
_TOUCHING_PIXELS = 27
_SWORD_PIXELS = 54
_STING_PIXELS = 72


def _answer_to_attack(ram: dict[str, int]) -> str | None:
    ahead = (ram["hero_x"] - ram["boss_x"]) * ram["boss_facing"]
    wind_up_left = ram["phase_left"] if ram["phase"] == _WINDING_UP else 0
    if ahead < 0 or wind_up_left > 28:
        return None
    if ram["attack"] == _STING:
        away = "RIGHT" if ram["boss_facing"] > 0 else "LEFT"
        if ahead > _STING_PIXELS + 4:
            return "UP"
        return "L" if ram["facing"] != ram["boss_facing"] else away
    if ram["attack"] == _SPIT:
        return "DOWN"
    return "A" if wind_up_left + (ahead - _TOUCHING_PIXELS) / _SPEED < 16 else "UP"


def scripted_action(ram: dict[str, int]) -> str:
    if ram["has_fired"] and (ram["hero_x"] - ram["fireball_x"]) * ram["boss_facing"] > -12:
        return "DOWN"
    if ram["phase"] in (_WINDING_UP, _STRIKING) and (answer := _answer_to_attack(ram)):
        return answer
    if ram["height"]:
        return "DOWN"
    gap = ram["boss_x"] - ram["hero_x"]
    towards, away = ("RIGHT", "LEFT") if gap > 0 else ("LEFT", "RIGHT")
    if abs(gap) < _TOUCHING_PIXELS + 10:
        return away if 40 < ram["hero_x"] < 440 else "RIGHT" if ram["hero_x"] < 240 else "LEFT"
    return towards if abs(gap) > _SWORD_PIXELS or gap * ram["facing"] < 0 else "B"
