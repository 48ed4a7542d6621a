"""For maintainers: `python -m seldflow.planning.revisions [STAGE...]` records the code as released.

Name every stage whose results change. Its revision rises, and users' files of that stage are made again.
"""

import json
import sys
from collections.abc import Collection

from seldflow.files.atomic import write_json
from seldflow.planning.code import PACKAGE, REVISIONS, CodeKeys


def record(changed_results: Collection[str]) -> None:
    stages = sorted(path.stem for path in (PACKAGE / "jobs").glob("[!_]*.py"))
    if unknown := set(changed_results) - set(stages):
        sys.exit(f"Unknown stage {min(unknown)}. The stages are {', '.join(stages)}.")
    before, keys = json.loads(REVISIONS.read_bytes()), CodeKeys()
    revisions = {
        stage: before.get(stage, {}).get("revision", 1) + (stage in changed_results) for stage in stages
    }
    write_json(
        REVISIONS, {stage: {"revision": revisions[stage], "digest": keys.digest(stage)} for stage in stages}
    )


if __name__ == "__main__":
    record(sys.argv[1:])
