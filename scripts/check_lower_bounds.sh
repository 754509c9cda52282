#!/usr/bin/env bash
# Install the lowest version that pyproject.toml allows of each dependency, and use the package.
set -euo pipefail
python=${1:-python3}
repository=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

export UV_PYTHON_DOWNLOADS=never
unset PYTHONPATH
"$python" -m uv venv --quiet --python "$python" "$scratch/venv"
"$python" -m uv pip install --quiet --python "$scratch/venv" --resolution lowest-direct \
    --only-binary :all: --requirements pyproject.toml --extra cluster
"$python" -m uv pip install --quiet --python "$scratch/venv" --no-deps .

mkdir "$scratch/empty"
cd "$scratch/empty"
PATH="$scratch/venv/bin:$PATH" python "$repository/scripts/smoke_test.py"
echo "The lowest versions work."
