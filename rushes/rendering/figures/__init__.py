"""Clothed adult figures that walk, turn and gesture, made from MakeHuman data and a seed."""
