"""The job server that runs inside the Unreal editor: Python 3.9, the standard library and `unreal` only.

It speaks UE's own terms: X forward, Y right, Z up, centimetres and degrees. `formats` describes the jobs.
"""
