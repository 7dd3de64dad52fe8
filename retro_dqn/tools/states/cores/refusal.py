"""Why a state cannot be converted."""


class Unconvertible(Exception):
    """Its text is a sentence about the state, with no full stop, that follows "did not load: "."""


def cut_short() -> Unconvertible:
    return Unconvertible("it is cut short or damaged")


def unknown_field(core: str, name: bytes, problem: str) -> Unconvertible:
    """`problem` says what is wrong with the field, such as "is missing"."""
    return Unconvertible(
        f"its field {name.decode('latin-1')[:16]!a} {problem}, so it is of another game, or from "
        f"a version of {core} that cannot be converted"
    )
