#!/usr/bin/env bash
# packages.sh PROGRAM: prints the Debian packages that the agent needs in order to run.
set -euo pipefail

# The two libraries are loaded on first use.
printf '%s\n' ca-certificates libbpf1 libcurl4
objdump -p "$1" | sed -n 's|^ *NEEDED *|*-linux-gnu/|p' | xargs dpkg-query --search |
    grep -v '^diversion' | cut -d: -f1 | sort -u
