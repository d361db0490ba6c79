"""The built-in character and what it can do."""

from rushes.schemas.scene_plan import AnimationEntry, CharacterEntry

WALK_SPEEDS_HEIGHTS_PER_S = {
    "stroll": 0.22,
    "walk": 0.36,
    "walk_talking": 0.26,
    "walk_waving": 0.3,
    "walk_looking": 0.2,
}
ON_THE_SPOT = (
    *("turn_left", "turn_right", "turn_about", "march", "side_step", "dance", "wave", "talk", "point", "present"),
    *("stretch", "side_bend", "twist", "look_around", "bow", "squat", "clap", "cheer", "shrug", "beckon", "box"),
)

FIGURES = [
    CharacterEntry(
        name="figure",
        height_range_m=(1.56, 1.88),
        animations=[
            *(
                AnimationEntry(name=name, speed_heights_per_s=speed)
                for name, speed in WALK_SPEEDS_HEIGHTS_PER_S.items()
            ),
            *(AnimationEntry(name=name) for name in ON_THE_SPOT),
        ],
    )
]
