"""The catalogue's animations, each made of a gait and a gesture."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rushes.rendering.figures import gaits, gestures
from rushes.rendering.figures.catalogue import WALK_SPEEDS_HEIGHTS_PER_S
from rushes.rendering.figures.motion import Motion
from rushes.schemas.arrays import Floats

Layer = Callable[[Motion], None]
_WALKS = {name: partial(gaits.walk, speed_heights_per_s=speed) for name, speed in WALK_SPEEDS_HEIGHTS_PER_S.items()}
_ASTRIDE = partial(gaits.stand, apart_m=0.06, sway=0.35)

ANIMATIONS: dict[str, tuple[Layer, ...]] = {
    "stroll": (_WALKS["stroll"],),
    "walk": (_WALKS["walk"],),
    "walk_talking": (_WALKS["walk_talking"], gestures.talk),
    "walk_waving": (_WALKS["walk_waving"], gestures.wave),
    "walk_looking": (_WALKS["walk_looking"], gestures.look_around),
    "turn_left": (partial(gaits.turn, sign=1),),
    "turn_right": (partial(gaits.turn, sign=-1),),
    "turn_about": (gaits.turn_about,),
    "march": (gaits.march,),
    "side_step": (lambda motion: gestures.groove(motion, gaits.side_step(motion)),),
    "dance": (_ASTRIDE, gestures.dance),
    "wave": (gaits.stand, gestures.wave),
    "talk": (gaits.stand, gestures.talk),
    "point": (gaits.stand, gestures.point),
    "present": (gaits.stand, gestures.present),
    "stretch": (gaits.stand, gestures.stretch),
    "side_bend": (_ASTRIDE, gestures.side_bend),
    "twist": (_ASTRIDE, gestures.twist),
    "look_around": (gaits.stand, gestures.look_around),
    "bow": (partial(gaits.stand, sway=0.5), gestures.bow),
    "squat": (_ASTRIDE, gestures.squat),
    "clap": (gaits.stand, gestures.clap),
    "cheer": (gaits.stand, gestures.cheer),
    "shrug": (gaits.stand, gestures.shrug),
    "beckon": (gaits.stand, gestures.beckon),
    "box": (_ASTRIDE, gestures.box),
}


def animate(name: str, times_s: Floats, random: np.random.Generator) -> Motion:
    motion = Motion(times_s, random)
    for layer in ANIMATIONS[name]:
        layer(motion)
    # Nobody holds any joint quite still.
    motion.head += np.c_[2.5 * motion.drift(3.1), 5 * motion.drift(4), 2 * motion.drift(3.7)]
    motion.spine[:, 0] += random.uniform(-1, 3) + 0.8 * motion.drift(3.5)
    # Leaning or twisting would draw a hanging arm into the hip.
    _, twist, lean = np.hypot(motion.spine, 2).T
    motion.add_to_arms("outward", 0.55 * lean + 0.12 * twist)
    for side in (0, 1):
        for channel, reach in (("forward", 2), ("elbow", 3), ("pronation", 6), ("wrist", 3), ("curl", 4)):
            motion.add_to_arms(channel, reach * motion.drift(2.8), side)
    return motion
