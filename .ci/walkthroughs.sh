#!/usr/bin/env bash
# Runs the shell blocks of each walk-through, in an empty folder.
# Usage: .ci/walkthroughs.sh FOLDER_OF_BINARIES
set -euo pipefail
PATH=$(realpath "$1"):$PATH
cd "$(dirname "$0")/../docs/walkthroughs"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for page in *.md; do
  echo "-- $page"
  mkdir "$work/$page"
  {
    # A step that fails must not leave the page's server running.
    echo "trap 'kill \$(jobs -p) 2> /dev/null || true' EXIT"
    awk '/^```/ { inside = $0 == "```sh"; next } inside' "$page"
  } > "$work/$page.sh"
  (cd "$work/$page" && env -u ORIEL_SERVER timeout 300 bash -eu "../$page.sh")
done
