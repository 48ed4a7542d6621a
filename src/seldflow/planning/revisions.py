"""For maintainers: `python -m seldflow.planning.revisions` records the code as released.

First raise the revision, in `stages.py`, of every stage whose results change.
"""

from seldflow.files.atomic import write_json
from seldflow.planning.keys.code import RELEASED_CODE, released_modules

if __name__ == "__main__":
    write_json(RELEASED_CODE, released_modules())
