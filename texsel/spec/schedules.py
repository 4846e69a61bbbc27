"""Trainings that differ only in where they stop, so that each can go on from the one before."""

from collections.abc import Iterable
from typing import Any

from texsel.digests import content_id

Row = dict[str, Any]  # of `Model * Model.Lesson`


def last_epoch(lesson: Row) -> int:
    settings = lesson["lesson_parameters"]["settings"]
    return settings.get("stop_after", settings["epochs"])


def schedule_id(lesson: Row) -> str:
    parameters = lesson["lesson_parameters"]
    whole = parameters | {"settings": parameters["settings"] | {"stop_after": None}}
    network = [lesson[f"model_{each}"] for each in ("method", "version", "parameters")]
    return content_id(network, lesson["lesson_version"], whole, lesson["training_set_id"])


def milestone_id(lesson: Row, epoch: int) -> str:
    """Of the state after an epoch, which every training of the schedule shares."""
    return content_id(schedule_id(lesson), epoch)


def by_schedule(lessons: Iterable[Row]) -> list[list[Row]]:
    """Each from its shortest training to its longest."""
    schedules: dict[str, list[Row]] = {}
    for lesson in sorted(lessons, key=last_epoch):
        schedules.setdefault(schedule_id(lesson), []).append(lesson)
    return list(schedules.values())
