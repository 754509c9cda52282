"""The model of release 0.1.0, in a process of its own. `RELEASE` names the folder of its code:

mkdir -p output/0.1.0 && git archive 2f3c84c | tar -x -C output/0.1.0
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path

from dmal_utils import model
from dmal_utils.questions import Records


def fitted(records, targets, **options):
    folder = Path(os.environ.get("RELEASE", "output/0.1.0")).resolve()
    if not (folder / "dmal_utils").is_dir():
        sys.exit(f"{folder} does not hold the release. {__doc__}")
    child = subprocess.run(
        [sys.executable, __file__],
        input=pickle.dumps((vars(records), targets, options)),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": str(folder)},
        check=True,
    )
    return pickle.loads(child.stdout)


if __name__ == "__main__":
    columns, targets, options = pickle.load(sys.stdin.buffer)
    effect = model.fit(Records(**columns), **options).effect(targets)
    pickle.dump((effect.mean, effect.p_positive), sys.stdout.buffer)
