#!/usr/bin/env bash
# Build the wheel, install it in a clean environment, and use it from an empty folder.
set -euo pipefail
python=${1:-python3}
repository=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$python" -m build --outdir "$scratch/dist" . >/dev/null

# People keep their records in a clone, and no build may carry those away.
mkdir "$scratch/used"
tar -xzf "$scratch"/dist/*.tar.gz -C "$scratch/used" --strip-components 1
touch "$scratch"/used/{,data/,notebooks/}my_patients.{csv,ipynb}
"$python" -m build --sdist --wheel --outdir "$scratch/rebuilt" "$scratch/used" >/dev/null
tar -tzf "$scratch"/rebuilt/*.tar.gz >"$scratch/packed"
"$python" -m zipfile --list "$scratch"/rebuilt/*.whl >>"$scratch/packed"
if grep my_patients "$scratch/packed"; then
    echo "A build holds files that are not the project's." >&2
    exit 1
fi

"$python" -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check \
    --constraint requirements.lock "$scratch"/dist/*.whl

mkdir "$scratch/empty"
cd "$scratch/empty"
"$scratch/venv/bin/dmal" reproduce --quick
diff <(cd output && ls ./*.ipynb) <(cd "$repository/notebooks" && ls ./*.ipynb)
test -s output/report.html

awk 'BEGIN {
    print "age,treated,score"
    for (i = 0; i < 60; i++) print 20 + i "," i % 2 "," 3 * (i % 2) + sin(i)
}' >records.csv
study=(records.csv --treatment treated --outcome score --better higher --covariates age)
"$scratch/venv/bin/dmal" decide "${study[@]}" >decisions.csv
test "$(wc -l <decisions.csv)" -eq 61
"$scratch/venv/bin/dmal" report "${study[@]}"
grep -q "appears to do better" report.html
echo "The wheel works."
