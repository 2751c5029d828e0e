"""Validates the JSON Lines on stdin against OCSF 1.8, and prints each fault."""

import functools
import json
import sys

from jsonschema import Draft202012Validator
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

OCSF = get_ocsf_schema("1.8.0")
SCHEMA = OcsfJsonSchemaEmbedded(OCSF)


@functools.cache
def validator(name, profiles):
    return Draft202012Validator(SCHEMA.get_class_schema(name, list(profiles)))


def wrong_captions(value, definition):
    """JSON Schema cannot say that a name goes with its number."""
    for key, member in value.items():
        attribute = definition["attributes"].get(key, {})
        sibling = attribute.get("sibling")
        if "enum" in attribute and sibling in value and member != 99:
            if value[sibling] != attribute["enum"][str(member)]["caption"]:
                yield f"{sibling} {value[sibling]!r} is not the caption of {member}"
        if "@deprecated" in attribute:
            yield f"{key} is deprecated"
        if "object_type" in attribute:
            for item in member if isinstance(member, list) else [member]:
                yield from wrong_captions(item, OCSF["objects"][attribute["object_type"]])


checked = 0
for line in sys.stdin.buffer:
    event = json.loads(line)
    name, metadata = SCHEMA.lookup_class_name_from_uid(event["class_uid"]), event["metadata"]
    errors = validator(name, tuple(metadata["profiles"])).iter_errors(event)
    faults = [f"{error.json_path}: {error.message}" for error in errors]
    for fault in faults or wrong_captions(event, OCSF["classes"][name]):
        print(metadata["uid"], metadata["event_code"], fault)
    checked += 1
print(f"checked {checked}")
