#!/usr/bin/env bash
# Installs the browser and the one-node Slurm that the integration tests use. Needs Debian and root.
set -euo pipefail
packages=(chromium iproute2 mariadb-server munge slurm-wlm slurmdbd zip)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  # Run level 1 keeps the packages from starting their services: the tests start their own.
  DEBIAN_FRONTEND=noninteractive RUNLEVEL=1 apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi
