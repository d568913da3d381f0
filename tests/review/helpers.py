"""What the tests of reviewing share."""

import json

import numpy as np
from scipy.spatial import KDTree

from aocones.results.detections import read_detection
from aocones.results.run import read_records


def logged(results, pattern="*"):
    """The lines of the edit logs, without their headers."""
    lines = (line for path in results.glob(f"edits/*/{pattern}.jsonl") for line in path.read_text().splitlines())
    return sorted((edit for edit in map(json.loads, lines) if "action" in edit), key=lambda edit: edit["time"])


def actions(results):
    return [edit["action"] for edit in logged(results)]


def model_cones(results, image=0):
    return read_detection(results, read_records(results)[image]).points.xy


def cone_near(results, place, image=0):
    """Its number and its place."""
    xy = model_cones(results, image)
    number = int(KDTree(xy).query(place)[1])
    return number, xy[number]


def gaps(xy, count, bounds=(15, 15, 215, 135), clear_px=5.2):
    """Places between cones, and well apart from each other."""
    places = np.random.default_rng(0).uniform(bounds[:2], bounds[2:], (6000, 2))
    chosen = []
    for place in places[KDTree(xy).query(places)[0] > clear_px]:
        if all(np.hypot(*(place - other)) > 2 * clear_px for other in chosen):
            chosen.append(place)
    assert len(chosen) >= count
    return np.array(chosen[:count])


def rectangle(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def count_in(xy, left, top, right, bottom):
    return int(((xy > (left, top)) & (xy < (right, bottom))).all(axis=1).sum())
