"""Bringing a saved model of an earlier format up to the present one, in a scratch folder."""

import re
from pathlib import Path
from typing import Any

from casecast.files import read_arrays, read_json, write_arrays, write_json
from casecast.logs.schema import ACTIVITY

Index = dict[str, Any]


def from_format_1(index: Index, files: dict[str, Path], scratch: Path) -> None:
    """Format 1 always held a network, under other names, and kept the targets in three places."""
    encoder, asked = read_json(files["encoder.json"]), index.pop("questions")
    index |= {"learner": "network", "from_format_1": True}
    index["targets"] = {
        "classes": encoder.pop("classes"),
        "continuation": index.pop("longest"),
        "next_time": asked["gap"],
        "remaining_time": asked["remaining"],
        "outcomes": asked["outcomes"],
    }
    index["layout"]["case"] = [index["layout"]["case"]]
    index["layout"]["start"] = []
    # Format 1 took no step to reopen a case, or to be in progress.
    activities, rule = index["known_values"][ACTIVITY], index["end_rule"]
    rule["step_limits"] = dict.fromkeys(activities, 0)
    if rule["end_activities"]:
        rule["endings"] = [{"activities": [name], "patience": 0} for name in activities]
    for ending in index["end_rule"]["endings"]:
        ending["idle_limit"] = ending.pop("patience")
    index["quality"] = {
        "cases": f"Quality was measured on {index.pop('held_out')}. Each prefix was scored at its "
        "own last event, so errors on open cases are larger. Fit again to measure those.",
        "figures": index["quality"],
    }

    arrays, sizes = read_arrays(files["network.safetensors"])
    sizes["binary_outputs"] = sizes.pop("questions")
    renamed = {"embed.kernel": arrays.pop("table"), "embed.bias": arrays.pop("input.bias")}
    for name, array in arrays.items():
        renamed[re.sub(r"(\d+)", r"_\1", name if "." in name else f"{name}.kernel")] = array

    files |= {name: scratch / name for name in ("encoder.json", "network.safetensors")}
    write_json(files["encoder.json"], encoder)
    write_arrays(files["network.safetensors"], renamed, sizes)
