"""Which image sizes suit which texture model. Cheap to import, so requests can be checked early."""

from numbers import Integral

from texsel.errors import InputError, suggest

GROUPS = (
    "marginal",
    "spectral",
    "linear_position",
    "linear_scale",
    "energy_position",
    "energy_orientation",
    "energy_scale",
)
DEFAULT_ITERATIONS = 20
PRECISE_ITERATIONS = 300
MAX_SCALES = 12
MAX_ORIENTATIONS = 16
MAX_NEIGHBORHOOD = 21


def expand_groups(names: list[str]) -> list[str]:
    """In the order of `GROUPS`. `energy` and `linear` stand for all of their kind."""
    for unknown in (name for name in names if name not in (*GROUPS, "energy", "linear")):
        raise InputError(f"'{unknown}' is not a group of statistics. {suggest(unknown, GROUPS)}")
    return [group for group in GROUPS if group.startswith(tuple(names))]


def usual_noise(without: list[str], naturalness: float) -> str:
    """Whose spectrum a pair's noise has. An altered texture may not have its original's."""
    return "synthesis" if without or naturalness < 1 else "original"


def name_groups(groups: list[str]) -> str:
    """A short name for some of `GROUPS`, such as `marginal+energy`."""
    kinds = {kind: {g for g in GROUPS if g.startswith(kind)} for kind in ("linear", "energy")}
    whole = {g: kind for kind, members in kinds.items() if members <= set(groups) for g in members}
    name = "+".join(dict.fromkeys(whole.get(group, group) for group in groups))
    return (
        name
        if len(name) <= 64
        else name.replace("orientation", "orient").replace("position", "pos")
    )


class ImageError(InputError):
    """A fault in one image of a batch. `cause` completes the sentence "Image 3 ..."."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index = index
        self.cause = cause

    def __str__(self) -> str:
        return f"Image {self.index} {self.cause}"


def check_count(name: str, value: object, least: int, most: int | None = None) -> None:
    """Raise InputError unless `value` is a whole number from `least` to `most`."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):  # type: ignore[operator]
        allowed = f"of {least} or more" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} is {value!r}. Give a whole number {allowed}.")


def _fits(side: int, scales: int) -> bool:
    """Each scale halves the grid, and the last grid must be even and at least 4 wide."""
    step = 2 ** (scales + 1)
    return side % step == 0 and side >= 2 * step


def _nearest_sides(side: int, scales: int) -> set[int]:
    step = 2 ** (scales + 1)
    return {max(multiple, 2) * step for multiple in (side // step, side // step + 1)}


def check_geometry(
    height: int, width: int, scales: int, orientations: int, neighborhood: int
) -> None:
    """Raise InputError, naming sizes that work, unless this model fits images of this size."""
    check_count("height", height, 1)
    check_count("width", width, 1)
    check_count("scales", scales, 1, MAX_SCALES)
    check_count("orientations", orientations, 1, MAX_ORIENTATIONS)
    check_count("neighborhood", neighborhood, 1, MAX_NEIGHBORHOOD)
    if neighborhood % 2 == 0:
        raise InputError(
            f"neighborhood is {neighborhood}, which has no centre. "
            f"Give an odd number, such as {neighborhood - 1} or {neighborhood + 1}."
        )
    if misfits := [side for side in (height, width) if not _fits(side, scales)]:
        step = 2 ** (scales + 1)
        nearest = sorted({near for side in misfits for near in _nearest_sides(side, scales)})
        fewer = [s for s in range(1, scales) if _fits(height, s) and _fits(width, s)]
        raise InputError(
            f"A {height}x{width} image does not fit scales={scales}: each side must be a "
            f"multiple of {step}, and at least {2 * step}. Resize or crop to a side of "
            f"{' or '.join(map(str, nearest))}{f', or use scales={fewer[-1]}' if fewer else ''}."
        )
    if neighborhood > min(height, width):
        raise InputError(
            f"neighborhood is {neighborhood}, which is wider than the {height}x{width} image. "
            f"Use {min(height, width) - 1} or less, or a larger image."
        )
