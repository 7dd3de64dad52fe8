"""A script that plays Crypt Warden from its RAM."""

GAME = "CryptWarden-GbAdvance"
# Word offsets in `struct Fight`.
FIELDS = {
    "hero_x": 0, "facing": 3, "mana": 9, "boss_x": 10,
    "phase": 12, "phase_left": 13, "attack": 14, "hazard_x": 16,
}  # fmt: skip
_ROAMING, _WINDING_UP, _STRIKING = range(3)
_REAP, _QUAKE, _PYRE = range(3)
_HAZARD_SPEEDS = {_REAP: 6, _QUAKE: 4}


def _answer_to_attack(ram: dict[str, int]) -> str | None:
    ahead = ram["hazard_x"] - ram["hero_x"]
    if ram["attack"] == _PYRE:
        if abs(ahead) < 24:
            return "RIGHT" if ram["hazard_x"] < 40 else "L" if ram["facing"] > 0 else "LEFT"
        return "UP" if 0 < ahead < 36 else None
    if ahead < -12:
        return None
    wind_up_left = ram["phase_left"] if ram["phase"] == _WINDING_UP else 0
    frames_to_impact = wind_up_left + (ahead - 12) / _HAZARD_SPEEDS[ram["attack"]]
    if frames_to_impact > 28:
        return None
    if ram["attack"] == _REAP:
        return "DOWN"
    return "A" if frames_to_impact < 17 else "UP"


def scripted_action(ram: dict[str, int]) -> str:
    if ram["phase"] != _ROAMING and (answer := _answer_to_attack(ram)):
        return answer
    gap = ram["boss_x"] - ram["hero_x"]
    burning = ram["phase"] != _ROAMING and ram["attack"] == _PYRE
    if gap > 48 and burning and ram["hazard_x"] > ram["hero_x"]:
        return "UP+B"
    return "RIGHT" if gap > 48 or ram["facing"] < 0 else "B"
