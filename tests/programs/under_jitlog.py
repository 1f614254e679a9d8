"""under_jitlog.py LOG QUERY...: writes what the jitlog package makes of a log to LOG.json."""

import json
import sys

from jitlog.parser import parse_jitlog
from jitlog.query import new_unsafe_query


def describe_stage(stage):
    return {
        "ops": [
            [op.opname, op.result, op.args, op.descr, op.failargs or []] for op in stage.get_ops()
        ],
        "merge_points": [
            [point.get_scope(), *point.get_source_line()] for point in stage.get_merge_points()
        ],
    }


def describe(trace):
    parent = trace.get_parent()
    return {
        "id": trace.unique_id,
        "kind": trace.type,
        "parent": parent and parent.unique_id,
        "driver": trace.jd_name,
        "start": trace.get_addrs()[0] if trace.is_assembled() else None,
        "stages": {name: describe_stage(stage) for name, stage in trace.stages.items()},
    }


def main():
    forest = parse_jitlog(sys.argv[1])
    answer = {
        "error": forest.exc and str(forest.exc),
        "traces": [describe(trace) for trace in forest.traces.values()],
        "picked": {
            query: [trace.unique_id for trace in new_unsafe_query(query)(forest)]
            for query in sys.argv[2:]
        },
        "source": {
            file: {line: " " * indent + text for line, (indent, text) in lines.items()}
            for file, lines in forest.source_lines.items()
        },
    }
    with open(sys.argv[1] + ".json", "w") as output:
        json.dump(answer, output)


if __name__ == "__main__":
    main()
