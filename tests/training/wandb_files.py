"""Reading offline wandb runs back from their LevelDB-style logs."""

import json
import struct

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, FILE_HEADER, CHUNK_HEADER = 32768, 7, 7
WHOLE, LAST = 1, 4


def records(path):
    data, at, pending = path.read_bytes(), FILE_HEADER, b""
    while at + CHUNK_HEADER <= len(data):
        if BLOCK - at % BLOCK < CHUNK_HEADER:
            at += BLOCK - at % BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", data, at)
        at += CHUNK_HEADER + length
        pending += data[at - length : at]
        if kind in (WHOLE, LAST):
            yield Record.FromString(pending)
            pending = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def read_offline_runs(folder):
    runs = []
    for path in folder.glob("**/offline-run-*/*.wandb"):
        found = list(records(path))
        run = next(record.run for record in found if record.HasField("run"))
        runs.append(
            {
                "id": run.run_id,
                "host": run.host,
                "group": run.run_group,
                "job_type": run.job_type,
                "config": values(run.config.update),
                "history": [values(record.history.item) for record in found if record.HasField("history")],
                "artifacts": [record.artifact.type for record in found if record.HasField("artifact")],
                "exit_code": next((record.exit.exit_code for record in found if record.HasField("exit")), None),
            }
        )
    return runs
