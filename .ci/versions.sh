#!/usr/bin/env bash
# Runs a quick subset of the tests on the lowest versions that pyproject.toml allows, and on the newest.
# Usage, from the checkout's root: bash .ci/versions.sh [lowest|newest]. Needs micromamba.
set -euo pipefail

oldest_python=3.11
newest_python=3.14  # the newest for which h5py has wheels
subset=(
    tests/audio/test_features.py tests/cli/test_in_a_project.py tests/events/test_cnn14.py tests/formats
    tests/cli/test_manual.py::test_every_command_in_the_manual_and_the_help_parses
    tests/inference tests/recordings/test_label_files.py tests/scoring tests/synthesis/test_simulation.py
    tests/video/test_commands.py tests/video/test_frames.py tests/video/test_huggingface.py
    tests/workflow/test_snakemake.py::test_a_users_rule_always_reads_the_current_model
    tests/video/test_networks.py -k 'not 16_bits and not missing_and_wrong_keys'
)

if [ $# -eq 0 ]; then
    # Side by side, as one of them can download while the other computes.
    bash "$0" lowest 2>&1 | sed -u 's/^/lowest: /' &
    lowest=$!
    status=0
    bash "$0" newest 2>&1 | sed -u 's/^/newest: /' || status=1
    wait "$lowest" || status=1
    exit "$status"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python=$work/env/bin/python
create=(micromamba create --quiet --yes --root-prefix "$work/mamba" --prefix "$work/env" --channel conda-forge)

case $1 in
lowest)
    # Each lower bound becomes a pin, so a bound that cannot be installed with the others fails too.
    grep -oE '[A-Za-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' >"$work/pins"
    pin() { sed -n "s/^$1==//p" "$work/pins"; }
    extras=huggingface  # the Slurm plug-in would ask for a newer NumPy
    # conda-forge's PyTorch for the CPU is a tenth of the download.
    "${create[@]}" "python=$oldest_python" pip "pytorch=$(pin torch)=cpu*" "torchvision=$(pin torchvision)=cpu*"
    ;;
newest)
    : >"$work/pins"
    extras=huggingface,slurm
    "${create[@]}" "python=$newest_python" pip
    ;;
*)
    echo "Usage: $0 [lowest|newest]" >&2
    exit 2
    ;;
esac

"$python" -m pip install --quiet --root-user-action ignore uv
"$python" -m uv pip install --quiet --python "$python" --cache-dir "$work/uv" --constraint "$work/pins" \
    --editable ".[$extras]" hypothesis pandas pytest scikit-learn sofar
OMP_NUM_THREADS=1 NUMBA_CACHE_DIR=$work/numba "$python" -m pytest --quiet -p no:cacheprovider \
    --basetemp "$work/tests" "${subset[@]}"
